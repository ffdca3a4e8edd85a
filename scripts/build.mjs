// Bundles the source into dist/. docs/adr/0003-bundles.md says why Pions does not run from source.
import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { writeBuild } from "./write-build.mjs";

const root = fileURLToPath(new URL("..", import.meta.url));
const suppliedByPi = [
  "@earendil-works/pi-ai",
  "@earendil-works/pi-ai/compat",
  "@earendil-works/pi-coding-agent",
  "@earendil-works/pi-tui",
  "typebox",
];
const registry = 'globalThis[Symbol.for("pions.pi-modules")]';

// Only a file that goes through Pi's loader can import Pi's own modules, so a small entry file hands them over.
// They stay external, because esbuild would copy all exports of a bundled one for each file that imports it.
const requireOfPi = `"use strict"; require = ((load) => (name) => ${registry}?.[name] ?? load(name))(require);`;

// Most workers' screens are never emulated, so the emulator is kept out of what each launcher has to parse.
const emulator = { "xterm-headless": "@xterm/headless", "xterm-addon-serialize": "@xterm/addon-serialize" };
const emulatorApart = {
  name: "emulator-apart",
  setup(bundler) {
    bundler.onResolve({ filter: /^@xterm\// }, ({ path, kind }) =>
      kind === "dynamic-import" ? { path: `./xterm-${basename(path)}.cjs`, external: true } : undefined,
    );
  },
};

const entryFor = (bundle) => `import { createRequire } from "node:module";
${suppliedByPi.map((name, index) => `import * as module${index} from "${name}";`).join("\n")}
${registry} = { ${suppliedByPi.map((name, index) => `"${name}": module${index}`).join(", ")} };
export default createRequire(import.meta.url)("./bundles/${bundle}.cjs").default;
`;

async function bundles() {
  const { outputFiles } = await build({
    absWorkingDir: root,
    entryPoints: {
      extension: "src/extension/index.ts",
      worker: "worker-extension/index.ts",
      owner: "src/programs/owner.ts",
      "herdr-start": "src/programs/herdr-start.ts",
      "herdr-hold": "src/programs/herdr-hold.ts",
      terminal: "src/programs/terminal.ts",
      "tmux-window": "src/programs/tmux-window.ts",
      cli: "src/cli/main.ts",
      "pi-version": "src/pi/version.ts",
      ...emulator,
    },
    outdir: "dist/bundles",
    outExtension: { ".js": ".cjs" },
    write: false,
    bundle: true,
    platform: "node",
    format: "cjs",
    target: "node20",
    mainFields: ["module", "main"],
    define: { "import.meta.dirname": "__dirname" },
    external: suppliedByPi,
    banner: { js: requireOfPi },
    plugins: [emulatorApart],
    logLevel: "warning",
  });
  return outputFiles.map(({ path, text }) => ({
    path: `bundles/${basename(path)}`,
    content: text,
    isProgram: text.startsWith("#!"),
  }));
}

/** node-pty looks for these one folder above its code. `build/Release` is there if it was compiled on this machine. */
function nativeFiles() {
  const nodePty = dirname(createRequire(import.meta.url).resolve("node-pty/package.json"));
  const prebuilds = ["darwin-arm64", "darwin-x64", "linux-arm64", "linux-x64"].map((name) => `prebuilds/${name}`);
  return [...prebuilds, "build/Release"]
    .flatMap((folder) => [`${folder}/pty.node`, `${folder}/spawn-helper`])
    .filter((path) => existsSync(join(nodePty, path)))
    .map((path) => ({ path, content: readFileSync(join(nodePty, path)), isProgram: true }));
}

// Pi loads a path only once, so each further place of the worker extension in the load order needs a file.
const workerEntry = (name, call) => ({
  path: `worker/${name}.cjs`,
  content: `module.exports = (pi) => globalThis[Symbol.for("pions.worker")].${call};\n`,
});

writeBuild(root, [
  ...(await bundles()),
  ...nativeFiles(),
  { path: "pions.ts", content: entryFor("extension") },
  { path: "pions-worker.ts", content: entryFor("worker") },
  workerEntry("last", "last(pi)"),
  ...Array.from({ length: 100 }, (_, index) => workerEntry(`marker-${index}`, `marker(pi, ${index})`)),
]);
