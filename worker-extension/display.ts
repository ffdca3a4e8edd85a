import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { orLog } from "../src/base/diagnostics.ts";
import { oneLine, plain } from "../src/base/plain.ts";
import type { WorkerStatus } from "../src/hosts/host.ts";
import { workspaceLabel } from "../src/hosts/host.ts";
import { workspaceOf } from "../src/hosts/hosts.ts";
import type { Assignment } from "./assignment.ts";
import type { WorkerState } from "./core/state.ts";
import { blockOf } from "./core/state.ts";

/** A host can take 100 ms over a request, and a worker that is done sooner than this has nothing to show. */
const FIRST_REPORT_DELAY_MS = 100;
const MAX_WAITING_SHOWN = 3;
const MAX_SHOWN_CHARS = 50_000;

/** Pi prints a message's escape codes as they are, and laying out megabytes would hold the answer up for seconds. */
function showable(markdown: string): string {
  const hidden = markdown.length - MAX_SHOWN_CHARS;
  return plain(hidden > 0 ? `*The first ${hidden} characters are not shown.*\n\n${markdown.slice(hidden)}` : markdown);
}

/** What a person in the worker can do now. */
function hintFor(state: WorkerState): string | undefined {
  const cause = blockOf(state)?.cause;
  if (cause === "paused") return "paused: type to go on, or /done to finish";
  if (cause === "held") return "held: /done hands this answer back; after 2 idle minutes it finishes its task";
  if (cause === "question") return "it has a question: type to answer";
  return state.isConversing ? "talking with you: /done makes its next answer the result" : undefined;
}

function waitingLines({ inbox }: WorkerState): string[] {
  const lines = inbox.slice(-MAX_WAITING_SHOWN).map(({ text }) => `Waiting, from the caller: ${oneLine(text, 200)}`);
  return inbox.length > lines.length
    ? [`${inbox.length - lines.length} earlier messages are waiting`, ...lines]
    : lines;
}

/** Calls `show` only when the value differs from the one before. */
function onChange<Value>(show: (value: Value) => void, initial?: Value): (value: Value) => void {
  let shown = JSON.stringify(initial);
  return (value) => {
    const key = JSON.stringify(value);
    if (key !== shown) show(value);
    shown = key;
  };
}

/** Says which operation this is and where it stands, in Pi's footer and in the host. */
export function installDisplay(pi: ExtensionAPI, assignment: Assignment): void {
  const label = workspaceLabel(assignment.folder.id);
  let timer: NodeJS.Timeout | undefined;

  pi.registerMarkdownTransformer(showable, {
    messageTypes: ["user", "assistant", "assistant-thinking", "custom", "summary"],
  });

  pi.on("session_start", (_event, { ui }) => {
    let isIntroduced = false;
    const showFooter = onChange((text: string) => ui.setStatus("pions-worker", text));
    const showWaiting = onChange<string[]>(
      (lines) => ui.setWidget("pions-inbox", lines.length > 0 ? lines : undefined),
      [],
    );
    const showActivity = onChange((text: string | undefined) => ui.setWorkingMessage(text));
    const showInHost = onChange((status: WorkerStatus) => {
      const workspace = workspaceOf(assignment.folder);
      if (workspace) void orLog("label a workspace", workspace.showStatus(status));
    });

    const update = (): void => {
      const { state } = assignment;
      const block = blockOf(state);
      showWaiting(waitingLines(state));
      showActivity(block?.cause === "question" ? "Waiting for an answer..." : undefined);
      if (state.start) timer ??= setTimeout(introduce, FIRST_REPORT_DELAY_MS);
      if (!isIntroduced && !block) return;
      const name = state.start?.name;
      showFooter(
        [hintFor(state), oneLine(`${label} ${name ?? ""}`, 60), "Ctrl+\\ goes back"].filter(Boolean).join(" · "),
      );
      showInHost({ title: name ?? label, state: block ? "blocked" : "working", message: block?.cause });
    };
    const introduce = (): void => {
      isIntroduced = true;
      update();
    };
    showFooter(label);
    assignment.events.on("change", update);
    update();
  });
  pi.on("session_shutdown", () => clearTimeout(timer));
}
