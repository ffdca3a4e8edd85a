import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { oneLine, plain } from "../src/base/plain.ts";
import { workspaceLabel } from "../src/hosts/host.ts";
import { hostOf } from "../src/hosts/hosts.ts";
import type { Block } from "../src/operation/events.ts";
import { readPlacement } from "../src/store/launch-files.ts";
import type { Assignment } from "./assignment.ts";

/** Herdr can take 100 ms over a request, and a worker that is done sooner than this has nothing to show. */
const FIRST_REPORT_DELAY_MS = 100;
const MAX_SHOWN_CHARS = 50_000;

/** Pi prints a message's escape codes as they are, and laying out megabytes would hold the answer up for seconds. */
function showable(markdown: string): string {
  const hidden = markdown.length - MAX_SHOWN_CHARS;
  return plain(hidden > 0 ? `*The first ${hidden} characters are not shown.*\n\n${markdown.slice(hidden)}` : markdown);
}

/** Says which operation this is, in Pi's footer and on the Herdr pane. */
export function installDisplay(pi: ExtensionAPI, assignment: Assignment): void {
  const label = workspaceLabel(assignment.folder.id);
  let timer: NodeJS.Timeout | undefined;

  const showOnPane = (block: Block | undefined): void => {
    const placement = readPlacement(assignment.folder);
    if (!placement) return;
    const message = block?.cause;
    void hostOf(placement).showStatus(placement, {
      title: assignment.start?.name ?? label,
      state: block ? "blocked" : "working",
      message,
    });
  };

  pi.registerMarkdownTransformer(showable, {
    messageTypes: ["user", "assistant", "assistant-thinking", "custom", "summary"],
  });

  pi.on("session_start", (_event, ctx) => {
    const introduce = (): void => {
      if (!assignment.start || timer) return;
      timer = setTimeout(() => {
        ctx.ui.setStatus("pions-worker", oneLine(`${label} ${assignment.start?.name ?? ""}`, 100));
        showOnPane(assignment.block);
      }, FIRST_REPORT_DELAY_MS);
    };
    ctx.ui.setStatus("pions-worker", label);
    assignment.events.on("change", introduce).on("block", showOnPane);
    introduce();
  });
  pi.on("session_shutdown", () => clearTimeout(timer));
}
