import type { Theme } from "@earendil-works/pi-coding-agent";
import { dollars, duration } from "../../base/figures.ts";
import { oneLine } from "../../base/plain.ts";
import type { Snapshot } from "../../client/owned-here.ts";
import { statusAt } from "../../format/record.ts";
import type { CallerSession } from "../session.ts";
import { lines, paintState } from "./lines.ts";

const MAX_LINES = 6;
const TICK_MS = 1000;
/** Work that is over sooner than this never makes the editor jump. */
const APPEAR_AFTER_MS = 300;
const QUIET_AFTER_MS = 15_000;
const ORDER = ["blocked", "unknown", "running", "stopping", "starting", "queued"];

function workerLine(snapshot: Snapshot, theme: Theme): string {
  const { name, state, elapsedMs, costUsd, activity } = statusAt(snapshot);
  const quietMs = state === "running" ? Date.now() - (snapshot.progress?.activeAtMs ?? Date.now()) : 0;
  const parts = [
    paintState(theme, state, state.padEnd(8)),
    oneLine(name, 28),
    theme.fg("muted", `${duration(elapsedMs)} · ${dollars(costUsd)}`),
    quietMs >= QUIET_AFTER_MS && theme.fg("warning", `quiet for ${duration(quietMs)}`),
    activity && theme.fg("dim", oneLine(activity, 200)),
  ];
  return ` ${parts.filter(Boolean).join("  ")}`;
}

/** Those that need a person come first, so that they are never the ones left out. */
function draw(workers: readonly Snapshot[], theme: Theme, terminalRows: number): string[] {
  const room = Math.max(2, Math.min(MAX_LINES, Math.floor(terminalRows / 4)));
  const rank = ({ operation }: Snapshot): number => ORDER.indexOf(operation.state);
  const shown = workers.toSorted((a, b) => rank(a) - rank(b)).slice(0, workers.length > room ? room - 1 : room);
  const more = workers.length - shown.length;
  return [
    ...shown.map((snapshot) => workerLine(snapshot, theme)),
    ...(more > 0 ? [theme.fg("dim", ` ${more} more in /pions`)] : []),
  ];
}

/** Keeps one live line for each unfinished operation above Pi's editor, and nothing when there is none. */
export function showWorkers({ ctx, work, events }: CallerSession): void {
  if (ctx.mode !== "tui") return;
  // `ctx` throws once its session has been disposed of, which is when the widget must go.
  const { ui } = ctx;
  let appearing: NodeJS.Timeout | undefined;
  let ticker: NodeJS.Timeout | undefined;
  let redraw: (() => void) | undefined;

  const show = (): void => {
    ticker = setInterval(() => redraw?.(), TICK_MS).unref();
    ui.setWidget("pions", (tui, theme) => {
      redraw = () => tui.requestRender();
      return lines(() => draw(work.tracker.unfinished, theme, tui.terminal.rows));
    });
  };
  const hide = (): void => {
    clearTimeout(appearing);
    clearInterval(ticker);
    if (ticker) ui.setWidget("pions", undefined);
    appearing = undefined;
    ticker = undefined;
    redraw = undefined;
  };
  const update = (): void => {
    if (work.isClosed || work.tracker.unfinished.length === 0) return hide();
    appearing ??= setTimeout(show, APPEAR_AFTER_MS).unref();
    redraw?.();
  };
  events.on("change", update);
  work.events.once("closed", hide);
  update();
}
