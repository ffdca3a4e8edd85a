// Usage: node file.mjs <path>. Reports that the file exists, and again whenever it changes.
import { statSync } from "node:fs";

const [path] = process.argv.slice(2);
const stats = statSync(path, { throwIfNoEntry: false });
const version = stats && `${stats.mtimeMs}-${stats.size}`;
const events = stats ? [{ id: version, summary: `${path.slice(-400)} has ${stats.size} bytes` }] : [];
console.log(JSON.stringify({ state: "ok", events, cursor: version }));
