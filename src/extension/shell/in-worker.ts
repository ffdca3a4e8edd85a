import { rmSync } from "node:fs";
import { createServer } from "node:net";
import { find } from "../../api/find.ts";
import { logFailure, orLog } from "../../base/diagnostics.ts";
import { Refusal } from "../../base/refusal.ts";
import { answerOver, SHELL_LISTENER, type ShellReply, type ShellRequest } from "../../protocol/shell.ts";
import { socketPath } from "../../store/socket-path.ts";
import { TOLD_ENTRY } from "../notices/ledger.ts";
import { endKey } from "../notices/news.ts";
import type { CallerSession } from "../session.ts";
import { serveCommand } from "./serve.ts";

/** The command is no way around a tool that the worker lacks. */
const TOOLS_FOR = { start: ["pions_delegate", "pions_background"], send: ["pions_send"] };

async function serve({ pi, work }: CallerSession, request: ShellRequest): Promise<ShellReply> {
  if (request.type === "told") {
    const folder = find(work, request.operationId);
    pi.appendEntry(TOLD_ENTRY, { told: [endKey(folder.id)] });
    return { folder: folder.path };
  }
  if (request.type === "profiles") return serveCommand(work, request);
  const tools = TOOLS_FOR[request.type];
  if (pi.getActiveTools().some((name) => tools.includes(name))) return serveCommand(work, request);
  throw new Refusal("forbidden", `This command acts as the worker that runs it, which lacks ${tools.join(" and ")}.`);
}

/** Takes the requests of the `pions` commands that a worker runs, so that what they start is that worker's child. */
export function serveOwnShell(session: CallerSession, operationId: string): void {
  const path = socketPath(session.work.store.folder(operationId), SHELL_LISTENER);
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    void orLog(
      "serve a worker's command",
      answerOver(socket, (request) => serve(session, request)),
    );
  });
  server.on("error", (error) => logFailure("listen for a worker's commands", error));
  server.listen(path).unref();
  const removeSocket = (): void => rmSync(path, { force: true });
  process.once("exit", removeSocket);
  session.work.events.once("closed", () => {
    process.off("exit", removeSocket);
    server.close();
  });
}
