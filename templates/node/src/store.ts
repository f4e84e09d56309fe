// Keeps every user's tasks in one JSON file.
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export type Task = { id: number; title: string; done: boolean };
type Data = { lastId: number; tasks: (Task & { user: string })[] };

// The manifest sets DATA_DIR. The local default is outside dist/, so the data is never packaged.
const folder = process.env.DATA_DIR || ".data";
const file = join(folder, "todo.json");

export function load(): Data {
  return existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : { lastId: 0, tasks: [] };
}

// Nothing here awaits, so two calls never overlap. A crash leaves the old file whole.
export function change<T>(edit: (data: Data) => T): T {
  const data = load();
  const result = edit(data);
  mkdirSync(folder, { recursive: true });
  writeFileSync(`${file}.tmp`, JSON.stringify(data), { flush: true });
  renameSync(`${file}.tmp`, file);
  return result;
}
