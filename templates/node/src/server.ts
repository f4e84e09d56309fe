// A todo list for each user of the box, served over MCP at /mcp.
import { createServer } from "node:http";
import { hostHeaderValidation, originValidation, toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import * as z from "zod";
import { change, load, type Task } from "./store";

const PACKAGE = process.env.LAZYCAT_APP_ID || "@@package@@";
const task = z.object({ id: z.int(), title: z.string(), done: z.boolean() });
const byId = z.object({ task_id: z.int().min(1).describe("The task id, from list_tasks.") });

const shown = ({ id, title, done }: Task): Task => ({ id, title, done });
const result = <T extends object>(value: T) => ({
  content: [{ type: "text" as const, text: JSON.stringify(value) }],
  structuredContent: value,
});

// Each request gets a server of its own, so agents keep working after the app restarts.
function todoServer(request?: Request): McpServer {
  const server = new McpServer({ name: "todo", version: "0.0.1" });

  // Trust this header only behind the gateway, which removes forged values.
  function currentUser(): string {
    const user = request?.headers.get("x-hc-user-id");
    if (!user) throw new Error("No user is signed in. Connect through the box, or through `lzcres dev`.");
    return user;
  }

  function own<T extends Task & { user: string }>(tasks: T[], id: number): T {
    const user = currentUser();
    const found = tasks.find((each) => each.id === id && each.user === user);
    if (!found) throw new Error(`Task ${id} not found. Call list_tasks to get the ids.`);
    return found;
  }

  server.registerTool(
    "list_tasks",
    {
      description: "List the user's tasks, oldest first.",
      inputSchema: z.object({ include_done: z.boolean().default(false).describe("Also list finished tasks.") }),
      outputSchema: z.object({ tasks: z.array(task) }),
      annotations: { readOnlyHint: true },
    },
    ({ include_done }) => {
      const user = currentUser();
      const tasks = load().tasks.filter((each) => each.user === user && (include_done || !each.done));
      return result({ tasks: tasks.map(shown) });
    },
  );

  server.registerTool(
    "add_task",
    {
      description: "Add a task to the user's list.",
      inputSchema: z.object({ title: z.string().min(1).max(500).describe("The task's title.") }),
      outputSchema: task,
      annotations: { destructiveHint: false },
    },
    ({ title }) =>
      change((data) => {
        const added = { id: ++data.lastId, user: currentUser(), title, done: false };
        data.tasks.push(added);
        return result(shown(added));
      }),
  );

  server.registerTool(
    "finish_task",
    {
      description: "Mark one of the user's tasks as done.",
      inputSchema: byId,
      outputSchema: task,
      annotations: { destructiveHint: false, idempotentHint: true },
    },
    ({ task_id }) =>
      change((data) => {
        const found = own(data.tasks, task_id);
        found.done = true;
        return result(shown(found));
      }),
  );

  server.registerTool(
    "delete_task",
    {
      description: "Delete one of the user's tasks for good.",
      inputSchema: byId,
      outputSchema: task,
      annotations: { destructiveHint: true },
    },
    ({ task_id }) =>
      change((data) => {
        const found = own(data.tasks, task_id);
        data.tasks = data.tasks.filter((each) => each !== found);
        return result(shown(found));
      }),
  );

  return server;
}

// Agents send the .lzcx name, and a route may send the service's own address.
const hosts = [`app.${PACKAGE}.lzcx`, "web", `web.${PACKAGE}.lzcapp`, "127.0.0.1", "localhost"];
if (process.env.LAZYCAT_APP_DOMAIN) hosts.push(process.env.LAZYCAT_APP_DOMAIN.split(":")[0]);
const guards = [hostHeaderValidation(hosts), originValidation(hosts)];
const mcp = toNodeHandler(createMcpHandler(({ requestInfo }) => todoServer(requestInfo)));

createServer((request, response) => {
  const path = request.url?.split("?")[0];
  if (path === "/") {
    response.end("This todo list has no web interface. Ask your agent to add a task.\n");
  } else if (path !== "/mcp") {
    response.writeHead(404).end();
  } else if (guards.every((admits) => admits(request, response))) {
    void mcp(request, response);
  }
}).listen(Number(process.env.PORT || 8000), process.env.LISTEN_ADDRESS || "127.0.0.1");

// As the first process of a container, Node would ignore this signal.
process.on("SIGTERM", () => process.exit());
