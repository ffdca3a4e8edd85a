import { execFile, execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { identityOfEntry, signal } from "../../src/process/identity.ts";
import { until } from "../../src/process/stop.ts";
import { processTable } from "../../src/process/table.ts";
import { RepositoryStore } from "../../src/store/layout.ts";
import { ScriptedModel } from "./model.js";
import { Outside } from "./outside.js";
import { RpcPi } from "./rpc.js";
import { Terminal } from "./terminal.js";

export const ROOT = join(import.meta.dirname, "..", "..");
export const PI = join(ROOT, "node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js");
export const CLI = join(ROOT, "dist/bundles/cli.cjs");
export const fixture = (name) => join(ROOT, "e2e/fixtures", name);

export const example = (name) => join(ROOT, "node_modules/@earendil-works/pi-coding-agent/examples/extensions", name);
export const GATE = example("permission-gate.ts");

/**
 * A private home, agent folder, store and git repository, set up as a user's are: Pions and Pi's permission gate are
 * installed, the repository has saved trust, and Pi is online, against mocks. A scripted model is the default.
 */
export class Sandbox {
  static async create(options) {
    return new Sandbox(await new ScriptedModel().start(), await new Outside().start(), options);
  }

  constructor(model, outside, { under = "", settings, models = {}, apiKey = "scripted", config } = {}) {
    this.model = model;
    this.outside = outside;
    this.root = realpathSync(mkdtempSync(join(tmpdir(), "pions-")));
    this.home = join(this.root, "home");
    this.agent = join(this.root, under, "agent");
    this.repo = join(this.root, under, "repo");
    this.state = join(this.root, under, "state");
    this.store = RepositoryStore.of(this.repo, this.state);
    this.env = {
      PATH: `${dirname(process.execPath)}:/usr/bin:/bin`,
      HOME: this.home,
      LANG: "C.UTF-8",
      ...outside.env,
      PI_CODING_AGENT_DIR: this.agent,
      PIONS_STATE_DIR: this.state,
    };
    for (const folder of [this.home, this.repo]) mkdirSync(folder, { recursive: true });
    this.git("init", "--quiet", "--initial-branch=main");

    const cost = { input: 10, output: 100, cacheRead: 0, cacheWrite: 0 };
    const common = { contextWindow: 200_000, maxTokens: 4096, cost, ...models };
    const known = [
      { id: "a", ...common },
      { id: "b", ...common },
      { id: "scripted/b", ...common },
      { id: "thinker", ...common, reasoning: true },
    ];
    const scripted = { baseUrl: model.url, api: "openai-completions", apiKey, models: known };
    this.write(join(this.agent, "models.json"), { providers: { scripted } });
    this.write(join(this.agent, "trust.json"), { [this.repo]: true });
    this.settings(settings);
    if (config) this.config(config);
  }

  write(path, content) {
    const full = path.startsWith("/") ? path : join(this.repo, path);
    mkdirSync(dirname(full), { recursive: true });
    writeFileSync(
      full,
      typeof content === "string" || Buffer.isBuffer(content) ? content : JSON.stringify(content, null, 2),
    );
    return full;
  }

  read(path) {
    return readFileSync(join(this.repo, path), "utf8");
  }

  settings(settings) {
    const defaults = { defaultProvider: "scripted", defaultModel: "a", retry: { baseDelayMs: 1 } };
    this.write(join(this.agent, "settings.json"), { ...defaults, packages: [ROOT], extensions: [GATE], ...settings });
  }

  config(config) {
    this.write(".pions.json", config);
  }

  userConfig(config) {
    this.write(join(this.agent, "pions.json"), config);
  }

  /** Installs fixture extensions in Pi, and names them in the project's `extensions`. */
  workerExtensions(names, config) {
    this.settings({ packages: [ROOT, ...names.map(fixture)] });
    this.config({ extensions: names.map(fixture), ...config });
  }

  profile(name, frontmatter, body = "") {
    return this.write(`.pi/agents/${name}.md`, `---\nname: ${name}\n${frontmatter}\n---\n${body}`);
  }

  git(...args) {
    const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"];
    return execFileSync("git", [...identity, ...args], { cwd: this.repo, env: this.env, encoding: "utf8" }).trim();
  }

  /** A parent Pi in RPC mode. */
  pi({ args = [], env, cwd = this.repo } = {}) {
    return new RpcPi(this.model, [PI, "--mode", "rpc", ...args], { cwd, env: { ...this.env, ...env } });
  }

  /** A Node program on a pty. */
  terminal(args, { env, ...options } = {}) {
    return new Terminal(process.execPath, args, { cwd: this.repo, env: { ...this.env, ...env }, ...options });
  }

  run(args, { env, ...options } = {}) {
    return new Promise((resolve) => {
      const settings = { cwd: this.repo, env: { ...this.env, ...env }, maxBuffer: 2 ** 28, ...options };
      const done = (error, stdout, stderr) => resolve({ code: error?.code ?? 0, stdout, stderr });
      execFile(process.execPath, args, settings, done).stdin.end();
    });
  }

  cli(...args) {
    return this.run([CLI, ...args]);
  }

  async cliJson(...args) {
    return JSON.parse((await this.cli(...args, "--json")).stdout);
  }

  records(id) {
    const lines = readFileSync(this.store.folder(id).file("log.jsonl"), "utf8").split("\n").slice(0, -1);
    return lines.map((line) => JSON.parse(line));
  }

  record(id, type) {
    return this.records(id).find((record) => record.type === type);
  }

  /** Waits for a record without asking Pions for it, so that the wait recovers nothing. */
  async awaitRecord(id, type) {
    if (!(await until(() => this.record(id, type) !== undefined, 30_000, 5))) {
      throw new Error(`No "${type}" record after ${JSON.stringify(this.records(id).slice(1))}`);
    }
    return this.record(id, type);
  }

  /** Every live process that was started from this sandbox, which its home gives away. */
  processes() {
    const homeOf = processTable.variable("HOME");
    return processTable.entries().filter(({ pid, state }) => state !== "Z" && homeOf(pid) === this.home);
  }

  async dispose() {
    this.model.stop();
    this.outside.stop();
    await until(() => {
      const left = this.processes();
      for (const entry of left) signal(identityOfEntry(entry), "SIGKILL");
      return left.length === 0;
    }, 10_000);
    rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }
}
