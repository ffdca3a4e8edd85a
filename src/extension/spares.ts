import { type ExtensionAPI, getAgentDir, loadProjectContextFiles } from "@earendil-works/pi-coding-agent";
import type { NewThread } from "../api/plan.ts";
import type { Guess } from "../api/spare.ts";
import { orLog } from "../base/diagnostics.ts";
import { sha256 } from "../base/digest.ts";
import { guessFromArguments, guessFromScript, STARTING_TOOLS } from "./guesses.ts";
import type { Offer } from "./offer.ts";
import type { CallerSession } from "./session.ts";

const SCRIPT_TOOL = "codemode";
/** A call that is written faster than this leaves most of its worker's boot still to wait for. */
const WHOLE_CALL_MS = 250;
/** The request or the call that is under way goes first, since a boot competes with it for the processor. */
const LAUNCH_DELAY_MS = 100;

interface Script {
  readonly callId: string;
  readonly code: string;
  /** How many workers it has asked for. */
  readonly starts: number;
}

function guessNow({ caller }: CallerSession, origin: NewThread): Guess {
  const files = loadProjectContextFiles({ cwd: caller.cwd, agentDir: getAgentDir() });
  return { origin, instructions: sha256(JSON.stringify(files)) };
}

/** Makes the spare this call's draft, if it may do. */
export function giveSpare(session: CallerSession, callId: string, origin: NewThread): void {
  const { drafts } = session.work;
  if (drafts.spare.isLaunched) drafts.giveSpare(callId, guessNow(session, origin));
}

/** Keeps a worker booted during a run whose next call is likely to arrive whole. */
export function installSpares(pi: ExtensionAPI, current: () => CallerSession | undefined, offered: () => Offer): void {
  let lastCall: { readonly origin: NewThread; readonly wasWhole: boolean } | undefined;
  let script: Script | undefined;
  let isRunning = false;
  let timer: NodeJS.Timeout | undefined;
  /** When the first and the last piece of each call's arguments came. */
  const pieces = new Map<string, { firstMs: number; lastMs: number }>();

  const expected = (): NewThread | undefined => {
    const inScript = script && guessFromScript(offered(), script.code)[script.starts];
    return inScript ?? (lastCall?.wasWhole ? lastCall.origin : undefined);
  };
  const update = async (): Promise<void> => {
    timer = undefined;
    const session = current();
    if (!session) return;
    const { spare } = session.work.drafts;
    const origin = expected();
    if (!origin || origin.worktree || origin.from) return spare.drop();
    await spare.keep(guessNow(session, origin));
  };
  const updateSoon = (): void => {
    if (isRunning) timer ??= setTimeout(() => void orLog("keep a spare worker", update()), LAUNCH_DELAY_MS).unref();
  };
  const callOffUpdate = (): void => {
    clearTimeout(timer);
    timer = undefined;
  };
  const noteScript = (callId: string, code: unknown): void => {
    if (typeof code !== "string") return;
    script = { callId, code, starts: 0 };
    updateSoon();
  };

  pi.on("turn_start", () => {
    isRunning = true;
    if (lastCall || script) updateSoon();
    script = undefined;
    pieces.clear();
  });

  pi.on("message_update", ({ assistantMessageEvent: event }) => {
    if (event.type !== "toolcall_start" && event.type !== "toolcall_delta" && event.type !== "toolcall_end") return;
    const call = event.partial.content[event.contentIndex];
    if (call?.type !== "toolCall") return;
    if (call.name === SCRIPT_TOOL) return noteScript(call.id, call.arguments?.code);
    if (!STARTING_TOOLS.includes(call.name)) return;
    // This call has a worker booting, and the next comes with the next turn at the earliest.
    callOffUpdate();
    if (event.type === "toolcall_delta" && event.delta) {
      const nowMs = performance.now();
      pieces.set(call.id, { firstMs: pieces.get(call.id)?.firstMs ?? nowMs, lastMs: nowMs });
    }
    if (event.type !== "toolcall_end") return;
    const { firstMs = 0, lastMs = 0 } = pieces.get(call.id) ?? {};
    const origin = guessFromArguments(offered(), call.arguments ?? {});
    lastCall = { origin, wasWhole: lastMs - firstMs < WHOLE_CALL_MS };
  });

  pi.on("tool_execution_start", ({ toolCallId, parentToolCallId, toolName, args }) => {
    if (toolName === SCRIPT_TOOL) return noteScript(toolCallId, args?.code);
    const session = current();
    if (!session || parentToolCallId === undefined || !STARTING_TOOLS.includes(toolName)) return;
    lastCall = { origin: guessFromArguments(offered(), args ?? {}), wasWhole: true };
    if (script?.callId === parentToolCallId) script = { ...script, starts: script.starts + 1 };
    giveSpare(session, toolCallId, lastCall.origin);
    callOffUpdate();
    updateSoon();
  });

  // The spare itself ends with the run's other drafts.
  pi.on("agent_end", () => {
    isRunning = false;
    callOffUpdate();
  });
}
