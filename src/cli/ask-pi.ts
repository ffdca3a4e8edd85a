import { type ChildProcess, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { connect, createServer, type Socket } from "node:net";
import { join } from "node:path";
import { pi as manifest } from "../../package.json";

import { quote } from "../base/plain.ts";
import { Refusal } from "../base/refusal.ts";
import { maskOf } from "../base/secrets.ts";
import { killGroup } from "../base/signals.ts";
import { findRepository } from "../git/locate.ts";
import { mayDelegate } from "../operation/configuration.ts";
import { knownSecrets } from "../pi/credentials.ts";
import { findOnPath, PACKAGE_ROOT } from "../process/programs.ts";
import { askOver, COMMAND_VARIABLE, type ParsedReply, SHELL_LISTENER, type ShellRequest } from "../protocol/shell.ts";
import { RepositoryStore } from "../store/layout.ts";
import type { Stored } from "../store/read.ts";
import { socketPath } from "../store/socket-path.ts";

/** Long enough for Pi to install a package that its settings name. */
const START_TIMEOUT_MS = 120_000;
const LAST_WORDS_MS = 100;
const MAX_ERROR_CHARS = 4000;

export interface Asker {
  /** The operation whose worker runs this command. Its Pi is the one that is asked, whatever else is given. */
  readonly own: Stored | undefined;
  readonly cwd: string;
  readonly approve?: boolean;
  /** Calls the request off, unless a Pi has it already. */
  readonly signal: AbortSignal;
}

export function askPi(asker: Asker, request: ShellRequest): Promise<ParsedReply> {
  return asker.own ? askWorker(asker.own, request) : askNewPi(asker, request);
}

export async function askWorker({ folder, operation }: Stored, request: ShellRequest): Promise<ParsedReply> {
  if (mayDelegate(operation.request.resolved)) return askOver(connect(socketPath(folder, SHELL_LISTENER)), request);
  throw new Refusal(
    "forbidden",
    `This command acts as operation ${folder.id}, whose worker runs it, and "maxDepth" does not let that delegate.`,
  );
}

async function askNewPi({ cwd, approve, signal }: Asker, request: ShellRequest): Promise<ParsedReply> {
  const command = findOnPath("pi");
  if (!command) throw new Refusal("unavailable", "There is no `pi` on PATH. Install Pi, or add its folder to PATH.");
  const path = socketPath(RepositoryStore.of(findRepository(cwd)).folder(randomUUID()), SHELL_LISTENER);
  const server = createServer();
  const connected = new Promise<Socket>((resolve, reject) => server.once("connection", resolve).on("error", reject));
  server.listen(path);
  const extensions = manifest.extensions.flatMap((entry) => ["--extension", join(PACKAGE_ROOT, entry)]);
  // Not `--offline`: Pi would pass over a package that it has yet to install, and that may be a gate.
  const child = spawn(command, ["--print", "--no-session", ...extensions, ...(approve ? ["--approve"] : [])], {
    cwd,
    env: { ...process.env, [COMMAND_VARIABLE]: path },
    // Ctrl+C must not end it between recording an operation and handing that over.
    detached: true,
    stdio: ["ignore", "ignore", "pipe"],
  });
  const exited = new Promise((resolve) => child.once("exit", resolve));
  try {
    const socket = await Promise.race([connected, failureToStart(child, signal)]);
    // It exits once it has replied, and stops its MCP servers as it does.
    return await askOver(socket, request).finally(() => exited);
  } finally {
    server.close();
    stopGroup(child);
  }
}

function failureToStart(child: ChildProcess, signal: AbortSignal): Promise<never> {
  let errors = "";
  child.stderr?.setEncoding("utf8").on("data", (text: string) => {
    errors = (errors + text).slice(-MAX_ERROR_CHARS);
  });
  return new Promise((_, reject) => {
    const fail = (problem: string): void => {
      const said = errors.trim() && `\n${quote(maskOf(knownSecrets())(errors.trim()))}`;
      reject(new Refusal("unavailable", `${problem}, so nothing was started.${said}`));
    };
    child.once("error", (error) => fail(`Pi could not be run (${error.message})`));
    // Its last words may still be in the pipe, which a process that it started may hold open.
    child.once("exit", (code, name) =>
      setTimeout(fail, LAST_WORDS_MS, `Pi exited with ${name ?? `status ${code}`}`).unref(),
    );
    setTimeout(fail, START_TIMEOUT_MS, `Pi was not ready after ${START_TIMEOUT_MS / 1000} s`).unref();
    signal.addEventListener("abort", () => fail("The command was interrupted"));
  });
}

/** Ends what the extensions of that Pi started. Owners and launchers have groups of their own. */
function stopGroup(child: ChildProcess): void {
  child.unref();
  child.stderr?.destroy();
  killGroup(child.pid);
}
