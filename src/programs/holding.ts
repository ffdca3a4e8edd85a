// What a worker's workspace does once Pi has exited. It is the same in every host that has workspaces.

import { existsSync } from "node:fs";
import { orLog } from "../base/diagnostics.ts";
import { shortId } from "../base/ids.ts";
import { clip, plain } from "../base/plain.ts";
import { messageOf } from "../base/refusal.ts";
import { SIGNALLED_STATUS } from "../base/signals.ts";
import { pause } from "../base/waiting.ts";
import { adoptOwnerless } from "../client/adoption.ts";
import { untilEnded } from "../client/observe.ts";
import { type HostWorkspace, RESET_MODES, STEP_OUT_KEY, workspaceLabel } from "../hosts/host.ts";
import { keepsScreen } from "../operation/stop-policy.ts";
import { until } from "../process/stop.ts";
import { noteKeptForPerson, readExitStatus } from "../store/launch-files.ts";
import type { OperationFolder } from "../store/layout.ts";
import { readChunk } from "../store/results.ts";

const FOCUS_POLL_MS = 300;
const MAX_ANSWER_CHARS = 4000;
const DISMISS_KEY = /^[q\x03\x04]$/;

interface Ending {
  readonly title: string;
  readonly text: string;
  readonly needsAttention: boolean;
}

/** Undefined for a draft that was discarded. */
async function awaitEnding(folder: OperationFolder): Promise<Ending | undefined> {
  const isDraft = (): boolean => existsSync(folder.path) && !existsSync(folder.file("log.jsonl"));
  while (!(await until(() => !isDraft(), 1000))) await adoptOwnerless(folder.store);
  if (!existsSync(folder.path)) return undefined;
  const ended = await untilEnded(folder);
  const { state, end, request } = ended.operation;
  const reason = end?.cause && end.cause.reason !== state ? ` (${end.cause.reason})` : "";
  // The rest of a message may be the last output, which is on this screen already.
  const text = end?.cause
    ? end.cause.message.split("\nIts last output:")[0]
    : clip(readChunk(ended).text, MAX_ANSWER_CHARS);
  return {
    title: [request.name, state + reason].filter(Boolean).join(" "),
    text: text ?? "",
    needsAttention: keepsScreen(ended.operation),
  };
}

function print(folder: OperationFolder, { title, text, needsAttention }: Ending): void {
  const keys = `Press q to close this workspace${needsAttention ? "" : ", or just leave it"}. Ctrl+\\ goes back.`;
  const notice = `\n\n${workspaceLabel(folder.id)}: ${title}\n${text}\n\nInspect it with: pions show ${shortId(folder.id)}\n${keys}\n`;
  // A killed Pi leaves the cursor in the middle of its screen.
  const toBottom = (readExitStatus(folder) ?? 0) > SIGNALLED_STATUS ? "\x1b[999;1H" : "";
  process.stdout.write(`${RESET_MODES}${toBottom}${plain(notice).replaceAll("\n", "\r\n")}`);
}

/** Resolves when the workspace is to close: never under a person, and after a failure not until it is dismissed. */
export async function holdWorkspace(folder: OperationFolder, workspace: HostWorkspace): Promise<void> {
  const closeAsked = Promise.withResolvers<undefined>();
  process.on("SIGTERM", () => closeAsked.resolve(undefined));
  const unreadable = (error: unknown): Ending => ({ title: "unknown", text: messageOf(error), needsAttention: true });
  const ending = await Promise.race([awaitEnding(folder).catch(unreadable), closeAsked.promise]);
  const hasFocus = async (): Promise<boolean> => (await orLog("find the focus", workspace.hasFocus())) === true;
  if (!ending || !(ending.needsAttention || (await hasFocus()))) return;

  const dismissed = new AbortController();
  const stepOut = (): Promise<unknown> => orLog("step out of a workspace", workspace.stepOut());
  process.stdin.setRawMode(true).on("data", async (keys) => {
    const isDismissal = DISMISS_KEY.test(keys.toString());
    if (isDismissal || STEP_OUT_KEY.test(keys.toString())) await stepOut();
    if (!isDismissal) return;
    dismissed.abort();
    closeAsked.resolve(undefined);
  });
  process.stdin.resume();
  print(folder, ending);

  if (ending.needsAttention) {
    const message = `Needs attention: pions show ${shortId(folder.id)}`;
    await orLog("label a workspace", workspace.showStatus({ title: ending.title, state: "blocked", message }));
    await closeAsked.promise;
  }
  while (!dismissed.signal.aborted && (await hasFocus())) {
    noteKeptForPerson(folder);
    await pause(FOCUS_POLL_MS, dismissed.signal);
  }
}
