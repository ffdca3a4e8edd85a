import type { ExtensionAPI, ExtensionUIContext, ExtensionUIDialogOptions } from "@earendil-works/pi-coding-agent";
import { firstBytes } from "../src/base/plain.ts";
import type { Block, Dialog, DialogAnswer } from "../src/operation/events.ts";
import { MAX_MESSAGE_BYTES } from "../src/operation/limits.ts";
import type { Assignment } from "./assignment.ts";
import { helloOf } from "./hello.ts";

/** A person must see all of what they approve, so a longer dialog is answered only where it is shown whole. */
const MAX_RELAYED_BYTES = 32 * 1024;
/** A dialog that closes this near to its timeout was closed by it. */
const TIMEOUT_SLACK_MS = 50;
const COLOURS = /\x1b\[[\d;:]*m/g;

/** One of Pi's dialogs, as a worker shows it and as the record has it. */
interface Prompt<Result> {
  readonly text: string;
  readonly dialog?: Dialog;
  readonly options?: ExtensionUIDialogOptions;
  show(options: ExtensionUIDialogOptions): Promise<Result>;
  /** The result that an answer from the caller's Pi stands for. */
  resultOf?(value: DialogAnswer["value"]): Result;
  choiceOf(result: Result): string | undefined;
}

function blockOf({ text: given, dialog }: Prompt<unknown>, { mask }: Assignment): Block {
  const clean = (text: string): string => mask(text.replace(COLOURS, ""));
  const text = clean(given);
  const options = dialog?.options.map(clean) ?? [];
  const fits = Buffer.byteLength(text + options.join("")) <= MAX_RELAYED_BYTES;
  if (dialog && fits) return { cause: "dialog", text, dialog: { kind: dialog.kind, options } };
  return { cause: "dialog", text: firstBytes(text, MAX_MESSAGE_BYTES) };
}

/** Shows the dialog here while the caller's Pi shows it too. The first answer wins. */
async function run<Result>(assignment: Assignment, prompt: Prompt<Result>): Promise<Result> {
  const block = blockOf(prompt, assignment);
  const { signal, timeout = Number.POSITIVE_INFINITY } = prompt.options ?? {};
  const relayed = new AbortController();
  let answer: DialogAnswer | undefined;
  const close = assignment.openWait(block, (given) => {
    if (typeof given !== "string") answer ??= given;
    relayed.abort();
  });
  const openedAtMs = performance.now();
  try {
    const shown = await prompt.show({
      ...prompt.options,
      signal: AbortSignal.any([relayed.signal, signal ?? []].flat()),
    });
    const result = answer && prompt.resultOf ? prompt.resultOf(answer.value) : shown;
    const hasLapsed = signal?.aborted || performance.now() - openedAtMs >= timeout - TIMEOUT_SLACK_MS;
    const where = answer?.where ?? (hasLapsed ? "nobody" : "worker");
    const choice = where === "nobody" ? undefined : prompt.choiceOf(result);
    assignment.note({ type: "answered", question: block.text, choice: choice && assignment.mask(choice), where });
    return result;
  } finally {
    close();
  }
}

/** All extensions share one `ctx.ui`, so replacing its dialogs here reaches theirs. Install it before theirs start. */
export function installDialogs(pi: ExtensionAPI, assignment: Assignment): void {
  pi.on("session_start", (_event, ctx) => {
    const ui: ExtensionUIContext = ctx.ui;
    const { select, confirm, input, editor, custom } = ui;
    const ask = <Result>(prompt: Prompt<Result>): Promise<Result> => {
      // A dialog at start-up comes before the worker would otherwise connect.
      assignment.connect(() => helloOf(pi, ctx, assignment.config));
      return run(assignment, prompt);
    };
    const wrote = (text: string | undefined): string | undefined => (text === undefined ? undefined : "(text)");

    ui.select = (title, choices, options) =>
      ask({
        text: title,
        dialog: { kind: "select", options: choices },
        options,
        show: (more) => select(title, choices, more),
        resultOf: (value) => (typeof value === "number" ? choices[value] : undefined),
        choiceOf: (choice) => choice?.replace(COLOURS, ""),
      });
    ui.confirm = (title, message, options) =>
      ask({
        text: `${title}\n${message}`.trimEnd(),
        dialog: { kind: "confirm", options: [] },
        options,
        show: (more) => confirm(title, message, more),
        resultOf: (value) => value === true,
        choiceOf: (isConfirmed) => (isConfirmed ? "Yes" : "No"),
      });
    ui.input = (title, placeholder, options) =>
      ask({
        text: title,
        dialog: { kind: "input", options: [] },
        options,
        show: (more) => input(title, placeholder, more),
        resultOf: (value) => (typeof value === "string" ? value : undefined),
        choiceOf: wrote,
      });
    ui.editor = (title, prefill) => ask({ text: title, show: () => editor(title, prefill), choiceOf: wrote });
    ui.custom = (factory, options) =>
      ask({ text: "a custom component", show: () => custom(factory, options), choiceOf: () => "(closed)" });
  });
}
