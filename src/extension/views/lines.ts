import type { Theme } from "@earendil-works/pi-coding-agent";
import { type Component, truncateToWidth } from "@earendil-works/pi-tui";

/** A component drawn anew at each width. No line of it is ever too wide, which would crash Pi. */
export function lines(draw: (width: number) => readonly string[]): Component {
  return { render: (width) => fit(draw(Math.max(1, width)), width), invalidate: () => undefined };
}

export function fit(drawn: readonly string[], width: number): string[] {
  return drawn.map((line) => truncateToWidth(line, Math.max(1, width), "…"));
}

const COLOURS: Readonly<Record<string, "success" | "error" | "warning" | "accent">> = {
  completed: "success",
  failed: "error",
  unknown: "error",
  blocked: "warning",
  paused: "warning",
  retrying: "warning",
  running: "accent",
};

export function paintState(theme: Theme, state: string, shown = state): string {
  return theme.fg(COLOURS[state] ?? "muted", shown);
}
