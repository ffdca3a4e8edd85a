import type { CallerSession } from "../session.ts";
import type { Watches } from "../watches/watches.ts";

function tally(states: readonly string[], order: readonly string[]): string {
  const counts = order.map((state) => [states.filter((other) => other === state).length, state] as const);
  return counts.flatMap(([amount, state]) => (amount > 0 ? `${amount} ${state}` : [])).join(" · ");
}

/** Keeps a line in Pi's footer for as long as there is something to say. */
export function showStatusLine(session: CallerSession, watches: Watches): void {
  let shown: string | undefined;
  const update = (): void => {
    if (session.work.isClosed) return;
    const states = session.work.tracker.unfinished.map(({ operation: { state } }) =>
      state === "starting" || state === "stopping" ? "running" : state,
    );
    const operations = tally(states, ["running", "blocked", "queued"]);
    const watching = tally(
      watches.registry.live().map((watch) => watches.statusOf(watch)),
      ["paused", "pending", "running", "retrying"],
    );
    const text =
      [operations && `pions ${operations}`, watching && `watches ${watching}`].filter(Boolean).join(" | ") || undefined;
    if (text !== shown) session.ctx.ui.setStatus("pions", text);
    shown = text;
  };
  session.events.on("change", update);
  update();
}
