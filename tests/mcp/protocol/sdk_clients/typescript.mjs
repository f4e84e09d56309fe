// Reads cases from standard input, and prints whether the TypeScript SDK's client accepts each.
import { readFileSync } from "node:fs";

const { Client, parseJSONRPCMessage } = await import("@modelcontextprotocol/client").catch(async () => {
  const { JSONRPCMessageSchema } = await import("@modelcontextprotocol/sdk/types.js");
  const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
  return { Client, parseJSONRPCMessage: (message) => JSONRPCMessageSchema.parse(message) };
});

console.warn = () => {};
const requests = {
  initialize: () => {},
  "server/discover": () => {},
  "tools/list": (client) => client.listTools(),
  "resources/list": (client) => client.listResources(),
  "resources/templates/list": (client) => client.listResourceTemplates(),
  "prompts/list": (client) => client.listPrompts(),
  "tools/call": (client) => client.listTools().then(() => client.callTool({ name: "t" })),
};

async function accepts({ method, results }) {
  const transport = {
    async start() {},
    async close() {},
    async send({ id, method, params }) {
      if (id === undefined) return;
      const { nextCursor, ...lastPage } = results[method];
      const result = params?.cursor === undefined ? results[method] : lastPage;
      // Every transport of the SDK parses a message like this.
      const message = parseJSONRPCMessage({ jsonrpc: "2.0", id, result });
      queueMicrotask(() => transport.onmessage(message));
    },
  };
  const options = results.initialize ? {} : { versionNegotiation: { mode: { pin: "2026-07-28" } } };
  const client = new Client({ name: "test", version: "1" }, options);
  return client.connect(transport).then(() => requests[method](client)).then(() => true, () => false);
}

const verdicts = [];
for (const each of JSON.parse(readFileSync(0, "utf8"))) verdicts.push(await accepts(each));
process.stdout.write(JSON.stringify(verdicts), () => process.exit());
