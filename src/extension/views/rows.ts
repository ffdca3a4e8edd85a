import { type ExtensionAPI, getMarkdownTheme, type Theme, type ToolRenderers } from "@earendil-works/pi-coding-agent";
import { Box, type Component, Markdown, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import * as v from "valibot";
import { shortId } from "../../base/ids.ts";
import { clip, firstLine, oneLine, plain } from "../../base/plain.ts";
import { figuresOf, OperationStatus } from "../../format/record.ts";
import { NOTICE_TYPE } from "../notices/news.ts";
import { lines, paintState } from "./lines.ts";

const MAX_EXPANDED_CHARS = 50_000;

/** Arguments and details come from models and from old session files, so nothing about them is taken on trust. */
const word = v.fallback(v.optional(v.string()), undefined);
const Args = v.fallback(
  v.object({ task: word, message: word, name: word, operationId: word, query: word, action: word }),
  {},
);
const Several = v.object({ operations: v.array(v.unknown()) });

function statusesIn(details: unknown): OperationStatus[] {
  return (v.is(Several, details) ? details.operations : [details]).filter((item) => v.is(OperationStatus, item));
}

/** The one operation that a reply is about. A list is about none, even when it has a single row. */
function subjectOf(toolName: string, details: unknown): OperationStatus | undefined {
  const [first, second] = statusesIn(details);
  return second || (toolName === "pions_operation" && v.is(Several, details)) ? undefined : first;
}

function heading(theme: Theme, action: string, name: string | undefined, ...rest: (string | undefined)[]): string {
  const minor = rest.flatMap((part) => (part ? theme.fg("dim", oneLine(part, 80)) : []));
  return [theme.fg("toolTitle", theme.bold(action)), ...(name ? [oneLine(name, 60)] : []), ...minor].join(" ");
}

function status(theme: Theme, current: OperationStatus): string {
  const latest = current.activity ?? current.answerLine;
  const rest = [
    ...(current.work === "unlanded" ? ["in a worktree"] : []),
    ...(current.facts ? [oneLine(current.facts, 100)] : []),
    ...figuresOf(current),
    ...(latest ? [oneLine(latest, 200)] : []),
  ];
  return `${paintState(theme, current.state)} ${theme.fg("muted", `· ${rest.join(" · ")}`)}`;
}

function markdown(text: string): Component {
  return new Markdown(plain(clip(text, MAX_EXPANDED_CHARS)), 0, 0, getMarkdownTheme());
}

/** Collapsed, a row is two lines. The first needs the id and the model, which only the result has. */
export function rowRenderers(toolName: string): ToolRenderers {
  const action = toolName.replace("pions_", "");
  return {
    renderCall(given, theme, context) {
      const { task, message, name, operationId, query, action: verb } = v.parse(Args, given);
      const asked = task ?? message;
      const body = context.expanded && asked ? markdown(asked) : undefined;
      return lines((width) => {
        const subject = subjectOf(toolName, context.state.details);
        const id = subject?.operationId ?? operationId;
        const title = heading(
          theme,
          verb ? `${action} ${oneLine(verb, 20)}` : action,
          subject?.name ?? name ?? query ?? asked,
          id && shortId(id),
          subject?.model,
        );
        return [title, ...(body?.render(width) ?? [])];
      });
    },

    renderResult({ content, details }, { expanded, isPartial }, theme, context) {
      context.state.details = details;
      const texts = content.flatMap((part) => (part.type === "text" ? part.text : []));
      const statuses = statusesIn(details);
      const only = subjectOf(toolName, details);
      const refused = context.isError && !only?.endedAt;
      const [answer, ...notes] =
        v.is(v.object({ result: v.object({}) }), details) && texts.length > 1 ? texts : [undefined, ...texts];
      const body = expanded && answer ? markdown(answer) : undefined;
      const summary = (): string => {
        if (toolName === "pions_changes")
          return theme.fg(context.isError ? "error" : "muted", firstLine(texts[0] ?? "", 300));
        // A finished row stands still. One that changed above the visible screen would have Pi redraw everything.
        if (only && isPartial) return status(theme, { ...only, elapsedMs: Date.now() - only.requestedAt });
        if (only && !refused && !only.endedAt && only.state !== "blocked")
          return theme.fg("muted", "in the background");
        if (only && !refused) return status(theme, { ...only, answerLine: answer && firstLine(answer, 200) });
        if (only || statuses.length === 0)
          return theme.fg(context.isError ? "error" : "muted", oneLine(texts[0] ?? "", 300));
        const states = [...new Set(statuses.map(({ state }) => state))];
        const unmet = statuses.filter((item) => item.unmet).length;
        const warning = unmet > 0 ? theme.fg("warning", ` · ${unmet} with unmet requirements`) : "";
        return (
          states
            .map((state) =>
              paintState(theme, state, `${statuses.filter((item) => item.state === state).length} ${state}`),
            )
            .join(" · ") + warning
        );
      };
      if (!expanded) return lines(() => [summary()]);
      const noted = plain(clip(notes.join("\n"), MAX_EXPANDED_CHARS));
      return lines((width) => [
        summary(),
        ...(body?.render(width) ?? []),
        ...wrapTextWithAnsi(noted, width).map((line) => theme.fg("dim", line)),
      ]);
    },
  };
}

/** A notice: its `summary` lines, and when expanded the whole `text`. */
export function card(theme: Theme, summary: () => readonly string[], text: string | undefined): Component {
  const box = new Box(1, 1, (line) => theme.bg("customMessageBg", line));
  box.addChild(lines((width) => [...summary(), ...(text ? ["", ...wrapTextWithAnsi(plain(text), width)] : [])]));
  return lines((width) => box.render(width));
}

export function installCards(pi: ExtensionAPI): void {
  pi.registerMessageRenderer(NOTICE_TYPE, ({ content, details }, { expanded }, theme) => {
    const rows = (current: OperationStatus): string[] => [
      heading(theme, "notice", current.name, shortId(current.operationId), current.model),
      status(theme, current),
    ];
    return card(
      theme,
      () => statusesIn(details).flatMap(rows),
      expanded && typeof content === "string" ? content : undefined,
    );
  });
}
