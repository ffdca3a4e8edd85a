// Only Pi can say which extensions, tools, model and trust it has in a folder. So the `pions` command starts a Pi
// without a terminal, which makes the one request, hands the operation to a detached owner and exits.
import { rmSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import type { Extension, ExtensionAPI } from "@earendil-works/pi-coding-agent";
import * as v from "valibot";
import { Work } from "../../api/work.ts";
import { orLog } from "../../base/diagnostics.ts";
import { listFolder } from "../../base/files.ts";
import { Refusal } from "../../base/refusal.ts";
import { directServersConnected } from "../../pi/direct-servers.ts";
import { markAsIdleCopy, observeSetup } from "../../pi/setup.ts";
import { PACKAGE_ROOT } from "../../process/programs.ts";
import {
  answerOver,
  COMMAND_SESSION,
  COMMAND_VARIABLE,
  type ShellReply,
  type ShellRequest,
} from "../../protocol/shell.ts";
import type { OperationFolder, RepositoryStore } from "../../store/layout.ts";
import { withLock } from "../../store/lock.ts";
import { listIds } from "../../store/read.ts";
import type { PiCaller } from "../caller.ts";
import { installDelegation } from "../install.ts";
import { serveCommand } from "./serve.ts";

const SERVING = Symbol.for("pions.command");
const Serving = v.object({ socket: v.string(), packageRoot: v.string() });

/**
 * Takes the variable, which no process that this Pi starts may inherit. The user's Pi may have another copy of Pions
 * than the command's, and the command's is loaded first.
 */
function findServing(): v.InferOutput<typeof Serving> | undefined {
  const socket = process.env[COMMAND_VARIABLE];
  delete process.env[COMMAND_VARIABLE];
  if (socket) Reflect.set(globalThis, SERVING, { socket, packageRoot: PACKAGE_ROOT });
  const serving: unknown = Reflect.get(globalThis, SERVING);
  return v.is(Serving, serving) ? serving : undefined;
}

function unfinishedOfCommands(store: RepositoryStore): OperationFolder[] {
  const asked = new Set(listFolder(store.askedBy(COMMAND_SESSION)));
  return listIds(store.unfinished)
    .filter((id) => asked.has(id))
    .map((id) => store.folder(id));
}

async function serve(caller: PiCaller | undefined, request: ShellRequest): Promise<ShellReply> {
  if (!caller || request.type === "told") throw new Refusal("unavailable", "Pions did not start. Run `pions doctor`.");
  if (!caller.isTrusted) {
    throw new Refusal("forbidden", `Pi does not trust ${caller.cwd}. Trust it with /trust in Pi, or add --approve.`);
  }
  // This may wait for MCP servers, which must not hold up other commands.
  const described = await caller.describe();
  const { repository } = caller;
  const work = new Work({ repository, sessionId: COMMAND_SESSION, own: undefined, describe: async () => described });
  try {
    // One at a time, so that each operation knows of all that are ahead of it in the queue.
    return await withLock(join(work.store.path, "commands"), () => {
      work.queueBehind(unfinishedOfCommands(work.store));
      return serveCommand(work, request);
    });
  } finally {
    await work.close();
  }
}

/** False in a Pi that the command did not start, where it installs nothing. */
export function installForCommand(pi: ExtensionAPI): boolean {
  const serving = findServing();
  if (!serving) return false;
  if (serving.packageRoot === PACKAGE_ROOT) awaitRequest(pi, serving.socket);
  else markAsIdleCopy(pi);
  return true;
}

function awaitRequest(pi: ExtensionAPI, path: string): void {
  const others: Extension[] = [];
  const current = installDelegation(
    pi,
    observeSetup(pi, (loaded) => others.push(...loaded)),
  );
  // Another extension may start a turn, and its request must never leave.
  pi.on("context", () => new Promise<undefined>(() => undefined));
  // By now every extension has started, and has switched off the tools that it means to.
  pi.on("resources_discover", async (_event, ctx) => {
    await orLog("wait for MCP servers", directServersConnected(others, ctx));
    const socket = connect({ path, allowHalfOpen: true });
    await orLog(
      "serve the pions command",
      answerOver(socket, (request) => serve(current()?.caller, request)),
    );
    // A command that was killed has left its socket.
    rmSync(path, { force: true });
    // An orderly exit would run the extensions' exit actions, which are meant for the end of a person's session.
    process.exit(0);
  });
}
