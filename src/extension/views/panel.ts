import type { KeybindingsManager, Theme } from "@earendil-works/pi-coding-agent";
import {
  type Component,
  type Focusable,
  Input,
  type Keybinding,
  type KeyId,
  matchesKey,
  wrapTextWithAnsi,
} from "@earendil-works/pi-tui";
import { oneLine } from "../../base/plain.ts";
import { asRefusal } from "../../base/refusal.ts";
import { fit } from "./lines.ts";

export interface PanelAction {
  readonly key: KeyId;
  readonly label: string;
  /** `twice` wants the key again, on the same item. `text` asks for a line first. */
  readonly needs?: "twice" | "text";
  /** Gives a few words on what came of it. */
  run(text: string, panel: PanelControls): Promise<string>;
}

interface TerminalControls {
  /** Takes Pi off the terminal for as long as `use` runs. */
  withTerminal<Value>(use: () => Promise<Value>): Promise<Value>;
}

export interface PanelControls extends TerminalControls {
  /** Shows these lines in place of the details, until the person goes back. */
  show(linesOf: (theme: Theme) => string[]): void;
  confirm(title: string, message: string): Promise<boolean>;
}

export interface PanelItem {
  readonly id: string;
  readonly actions: readonly PanelAction[];
  line(theme: Theme): string;
  details(theme: Theme): string[];
}

export interface PanelContext extends TerminalControls {
  readonly theme: Theme;
  readonly keys: KeybindingsManager;
  items(everything: boolean): PanelItem[];
  terminalRows(): number;
  redraw(): void;
  close(): void;
}

const SCOPE_KEY = "a";
/** Pi's footer, and a little of the conversation. */
const ROWS_LEFT_TO_PI = 6;

/** A list of items, and the details of one. It knows nothing of what the items are. */
export class Panel implements Component, Focusable {
  focused = false;
  /** Otherwise Pi keeps the page keys for scrolling the conversation. */
  readonly capturesViewportInput = true;
  readonly #around: PanelContext;
  #items: PanelItem[] = [];
  #everything = false;
  #selectedId: string | undefined;
  /** Present while the details are shown. */
  #details: string[] | undefined;
  /** Whether `#details` holds what an action showed, which a refresh leaves alone. */
  #isShowing = false;
  #takeAnswer: ((isYes: boolean) => void) | undefined;
  #top = 0;
  #bodyRows = 1;
  #armed: string | undefined;
  #prompt: { input: Input; label: string } | undefined;
  #message = "";

  constructor(around: PanelContext) {
    this.#around = around;
    this.refresh();
  }

  get #selected(): PanelItem | undefined {
    return this.#items.find(({ id }) => id === this.#selectedId);
  }

  refresh(): void {
    try {
      this.#items = this.#around.items(this.#everything);
      if (!this.#selected) {
        this.#selectedId = this.#items[0]?.id;
        this.#details = undefined;
      }
      if (this.#details && !this.#isShowing) this.#details = this.#selected?.details(this.#around.theme);
    } catch (error) {
      this.#message = asRefusal(error).message;
      this.#details = undefined;
    }
    this.#around.redraw();
  }

  invalidate(): void {
    this.#prompt?.input.invalidate();
  }

  handleInput(data: string): void {
    if (this.#takeAnswer) this.#takeAnswer(matchesKey(data, "y"));
    else if (this.#prompt) this.#prompt.input.handleInput(data);
    else this.#press(data);
    this.#around.redraw();
  }

  render(available: number): string[] {
    const { theme } = this.#around;
    const width = Math.max(1, available);
    const rows = Math.max(3, this.#around.terminalRows() - ROWS_LEFT_TO_PI);
    const foot = this.#foot(width).slice(0, Math.max(1, Math.floor(rows / 3)));
    const rule = rows >= 8 ? [theme.fg("border", "─".repeat(width))] : [];
    this.#bodyRows = Math.max(1, rows - 1 - foot.length - 2 * rule.length);

    const details = this.#details?.flatMap((line) => wrapTextWithAnsi(line, width));
    const total = details?.length ?? this.#items.length;
    const index = this.#items.findIndex(({ id }) => id === this.#selectedId);
    if (!details) this.#top = Math.min(index, Math.max(this.#top, index - this.#bodyRows + 1));
    this.#top = Math.max(0, Math.min(this.#top, total - this.#bodyRows));
    const end = Math.min(total, this.#top + this.#bodyRows);
    const body =
      details?.slice(this.#top, end) ??
      this.#items
        .slice(this.#top, end)
        .map((item) => `${item.id === this.#selectedId ? theme.fg("accent", "›") : " "} ${item.line(theme)}`);

    if (total === 0 && !this.#everything)
      body.push(theme.fg("muted", `  Press ${SCOPE_KEY} for all of the repository's.`));

    const position = total > 0 ? `${this.#top + 1}-${end}/${total}` : "empty";
    const scope = details ? "details" : this.#everything ? "repository" : "this session";
    const title = `${theme.bold("Pions")} ${theme.fg("muted", `${position} · ${scope}`)}`;
    return fit([...rule, title, ...body, ...foot, ...rule], width);
  }

  /** The way out comes first, so that it is what a tiny terminal still shows. */
  #foot(width: number): string[] {
    const { theme, keys } = this.#around;
    if (this.#takeAnswer) return [theme.fg("warning", "y yes · any other key no")];
    if (this.#prompt) {
      this.#prompt.input.focused = this.focused;
      return [...this.#prompt.input.render(Math.max(4, width)), theme.fg("dim", this.#prompt.label)];
    }
    const named = (...bindings: Keybinding[]): string =>
      bindings.map((binding) => keys.getKeys(binding)[0] ?? "").join("/");
    const hints = [
      `${named("tui.select.cancel")} ${this.#details ? "back" : "close"}`,
      `${named("tui.select.up", "tui.select.down")} move`,
      ...(this.#details
        ? []
        : [`${named("tui.select.confirm")} details`, `${SCOPE_KEY} ${this.#everything ? "session" : "all"}`]),
      ...(this.#selected?.actions.map(({ key, label }) => `${key} ${label}`) ?? []),
    ];
    const message = this.#message ? [theme.fg("warning", oneLine(this.#message, 300))] : [];
    return [...message, ...wrapTextWithAnsi(hints.join(" · "), width).map((line) => theme.fg("dim", line))];
  }

  #press(data: string): void {
    const is = (binding: Keybinding): boolean => this.#around.keys.matches(data, binding);
    const armed = this.#armed;
    this.#armed = undefined;
    this.#message = "";
    const steps: [Keybinding, number][] = [
      ["tui.select.up", -1],
      ["tui.select.down", 1],
      ["tui.select.pageUp", -this.#bodyRows],
      ["tui.select.pageDown", this.#bodyRows],
    ];
    const step = steps.find(([binding]) => is(binding))?.[1];
    const action = this.#selected?.actions.find(({ key }) => matchesKey(data, key));

    if (step !== undefined) this.#move(step);
    else if (is("tui.select.cancel") && !this.#details) this.#around.close();
    else if (is("tui.select.cancel") || (is("tui.select.confirm") && !this.#details)) {
      this.#details = this.#details ? undefined : [];
      this.#isShowing = false;
      this.#top = 0;
      this.refresh();
    } else if (matchesKey(data, SCOPE_KEY) && !this.#details) {
      this.#everything = !this.#everything;
      this.refresh();
    } else if (action?.needs === "twice" && armed !== `${action.key} ${this.#selectedId}`) {
      this.#armed = `${action.key} ${this.#selectedId}`;
      this.#message = `Press ${action.key} again to ${action.label} ${this.#selectedId?.slice(0, 8)}.`;
    } else if (action?.needs === "text") this.#ask(action);
    else if (action) void this.#run(action, "");
  }

  #move(step: number): void {
    const index = this.#items.findIndex(({ id }) => id === this.#selectedId);
    if (this.#details) this.#top += step;
    else this.#selectedId = this.#items[Math.max(0, Math.min(this.#items.length - 1, index + step))]?.id;
  }

  #ask(action: PanelAction): void {
    const input = new Input();
    input.onEscape = () => {
      this.#prompt = undefined;
    };
    input.onSubmit = (text) => {
      this.#prompt = undefined;
      if (text.trim()) void this.#run(action, text);
    };
    this.#prompt = { input, label: `${action.label} ${this.#selectedId?.slice(0, 8)}` };
  }

  #show(lines: string[] | undefined): void {
    this.#details = lines;
    this.#isShowing = lines !== undefined;
    this.#top = 0;
    this.#around.redraw();
  }

  async #confirm(lines: string[]): Promise<boolean> {
    const { promise, resolve } = Promise.withResolvers<boolean>();
    this.#takeAnswer = resolve;
    this.#show(lines);
    const isYes = await promise;
    this.#takeAnswer = undefined;
    this.#show(undefined);
    return isYes;
  }

  async #run(action: PanelAction, text: string): Promise<void> {
    this.#message = `${action.label}…`;
    const controls: PanelControls = {
      withTerminal: (use) => this.#around.withTerminal(use),
      show: (linesOf) => this.#show(linesOf(this.#around.theme)),
      confirm: (title, message) => this.#confirm([title, ...message.split("\n")]),
    };
    this.#message = await action.run(text, controls).catch((error) => asRefusal(error).message);
    this.refresh();
  }
}
