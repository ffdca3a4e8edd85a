// Bundles the source into dist/. docs/adr/0003-bundles.md says why Pions does not run from source.
import { mkdirSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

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
const piModules = {
  name: "pi-modules",
  setup(bundler) {
    bundler.onResolve({ filter: new RegExp(`^(${suppliedByPi.join("|")})$`) }, ({ path }) => ({
      path,
      namespace: "pi",
    }));
    bundler.onLoad({ filter: /./, namespace: "pi" }, ({ path }) => ({
      contents: `module.exports = ${registry}[${JSON.stringify(path)}];`,
    }));
  },
};

const entryFor = (bundle) => `import { createRequire } from "node:module";
${suppliedByPi.map((name, index) => `import * as module${index} from "${name}";`).join("\n")}
${registry} = { ${suppliedByPi.map((name, index) => `"${name}": module${index}`).join(", ")} };
export default createRequire(import.meta.url)("./bundles/${bundle}.cjs").default;
`;

await build({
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
  },
  outdir: "dist/bundles",
  outExtension: { ".js": ".cjs" },
  bundle: true,
  platform: "node",
  format: "cjs",
  target: "node20",
  mainFields: ["module", "main"],
  define: { "import.meta.dirname": "__dirname" },
  external: ["node-pty", "execa", "@xterm/*"],
  plugins: [piModules],
  logLevel: "warning",
});
writeFileSync(`${root}dist/pions.ts`, entryFor("extension"));
writeFileSync(`${root}dist/pions-worker.ts`, entryFor("worker"));

// Pi loads a path only once, so each further place of the worker extension in the load order needs a file.
const writeWorkerEntry = (name, call) =>
  writeFileSync(
    `${root}dist/worker/${name}.cjs`,
    `module.exports = (pi) => globalThis[Symbol.for("pions.worker")].${call};\n`,
  );
mkdirSync(`${root}dist/worker`, { recursive: true });
writeWorkerEntry("last", "last(pi)");
for (let index = 0; index < 100; index++) writeWorkerEntry(`marker-${index}`, `marker(pi, ${index})`);
