// Under pnpm or `ignore-scripts=true` an install runs no build, so the first start does.
const { existsSync } = require("node:fs");
const { dirname, join } = require("node:path");

const ROOT = dirname(__dirname);
const TIMEOUT_MS = 120_000;

/** Node prints the line that threw above an error, and the stack below it. */
function causeIn(stderr) {
  return /^(\w*Error\b|✘).*/m.exec(stderr)?.[0] ?? stderr.trim();
}

function build() {
  // Pi's compiled binary runs on Bun, and there `process.execPath` is Pi itself.
  const node = "bun" in process.versions ? "node" : process.execPath;
  const options = { cwd: ROOT, encoding: "utf8", stdio: ["ignore", "ignore", "pipe"], timeout: TIMEOUT_MS };
  const { spawnSync } = require("node:child_process");
  const { error, status, signal, stderr } = spawnSync(node, [join(__dirname, "build.mjs")], options);
  if (status === 0) return undefined;
  const cause = error?.message ?? signal ?? causeIn(stderr);
  return `Pions could not build itself: ${cause}\nIf an update is running, wait for it. Otherwise run \`npm install --omit=dev && npm run build\` in ${ROOT}.`;
}

/** Builds dist/ if it is not there. Gives the reason if that fails. */
exports.ensureBuilt = () => (existsSync(join(ROOT, "dist", "build-id")) ? undefined : build());
