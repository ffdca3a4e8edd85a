import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import * as v from "valibot";
import type { Outcome, Pions } from "../../bus.d.ts";
import { cancel } from "../api/cancel.ts";
import { find } from "../api/find.ts";
import { wait } from "../api/wait.ts";
import { asRefusal, Refusal } from "../base/refusal.ts";
import { snapshotOf } from "../client/observe.ts";
import type { Snapshot } from "../client/owned-here.ts";
import { outcomeData } from "../format/answer.ts";
import type { OperationFolder } from "../store/layout.ts";
import { BUS_CALL } from "./notices/manner.ts";
import { parseRequest, sendRequested, startRequested } from "./requests.ts";
import type { CallerSession } from "./session.ts";
import { upTo } from "./tools/fields.ts";

/** A timer that is set for longer fires at once. */
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

const WaitInput = v.strictObject({ timeoutMs: upTo(MAX_TIMEOUT_MS), signal: v.optional(v.instance(AbortSignal)) });
const IdInput = v.object({ operationId: v.string() });

const extensionIn = ({ caller }: CallerSession): string => `an extension in ${caller.signature}`;

function folderOf({ work }: CallerSession, operationId: unknown): OperationFolder {
  return find(work, parseRequest(IdInput, { operationId }).operationId);
}

async function waitFor(session: CallerSession, folder: OperationFolder, options: unknown): Promise<Snapshot> {
  const { timeoutMs, signal } = parseRequest(WaitInput, options);
  const closing = new AbortController();
  const stop = (): void => closing.abort();
  // A dialog that opened before this wait is not brought up again, so with no person it would never close.
  const unrelayed = session.ctx.hasUI ? undefined : snapshotOf(folder).operation.block;
  const isEnough = ({ operation: { block } }: Snapshot): boolean =>
    block?.cause === "question" || (block?.cause === "dialog" && block.report === unrelayed?.report);
  session.work.events.once("closed", stop);
  session.foreground.add(folder.id);
  try {
    const over = AbortSignal.any([closing.signal, signal ?? []].flat());
    await wait([folder], { isEnough, timeoutMs, signal: over });
    return snapshotOf(folder);
  } finally {
    session.foreground.delete(folder.id);
    session.work.events.off("closed", stop);
  }
}

/** Lets other extensions start, wait for, send to and cancel this session's work. */
export function installBus(pi: ExtensionAPI, current: () => CallerSession | undefined): void {
  const perform = async (act: (session: CallerSession) => Promise<Snapshot>): Promise<Outcome> => {
    try {
      const session = current();
      if (!session) throw new Refusal("unavailable", "Pions has no session now. Ask after `session_start` is over.");
      session.caller.requireTrust();
      return outcomeData(await act(session));
    } catch (error) {
      throw asRefusal(error);
    }
  };
  const pions: Pions = {
    start: (request) => perform(async ({ work }) => snapshotOf(await startRequested(work, request, BUS_CALL))),
    wait: (id, options = {}) => perform((session) => waitFor(session, folderOf(session, id), options)),
    send: (request) =>
      perform(async (session) => {
        const sent = await sendRequested(session.work, request, extensionIn(session), BUS_CALL);
        return snapshotOf(sent.folder);
      }),
    cancel: (id) => perform((session) => cancel(folderOf(session, id), extensionIn(session))),
  };
  const disconnect = pi.events.on("pions:connect", (connect) => {
    if (typeof connect !== "function") throw new Error("Emit a function on pions:connect, for Pions to call");
    connect(pions);
  });
  pi.on("session_shutdown", disconnect);
}
