// Answers the tests with the libraries that the official builder uses. Reads one JSON request on stdin.
const fs = require("node:fs");
const yaml = require("js-yaml");
const archiver = require("archiver");

// Every value with its type, since JSON has no NaN, -0 or date.
function tagged(value) {
  if (value instanceof Date) return ["date"];
  if (Array.isArray(value)) return ["list", value.map(tagged)];
  if (typeof value === "number") return ["number", String(value)];
  if (value && typeof value === "object") {
    return ["map", Object.fromEntries(Object.entries(value).map(([key, item]) => [key, tagged(item)]))];
  }
  return value ?? null;
}

function read(text) {
  try {
    const value = yaml.load(text);
    return { value: tagged(value), dump: yaml.dump(value ?? null, { styles: { "!!null": "empty" } }) };
  } catch (error) {
    return { error: error.reason ?? error.message };
  }
}

const request = JSON.parse(fs.readFileSync(0, "utf8"));
if (request.documents) {
  process.stdout.write(JSON.stringify(request.documents.map(read)));
} else {
  const archive = archiver("tar");
  archive.pipe(process.stdout);
  for (const { name, data, mode } of request.entries) {
    archive.append(Buffer.from(data), { name, mode, date: new Date("1980-01-01T00:00:00Z") });
  }
  archive.finalize();
}
