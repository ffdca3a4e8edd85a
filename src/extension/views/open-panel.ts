import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { CallerSession } from "../session.ts";
import { watchItems } from "../watches/views.ts";
import type { Watches } from "../watches/watches.ts";
import { operationItems } from "./operation-items.ts";
import { Panel } from "./panel.ts";

/** For clocks, and for operations that other sessions follow. */
const TICK_MS = 1000;
const COALESCE_MS = 100;

/** Resolves when the panel is closed. The person may be away from it, so notices do not wait for that. */
export async function openPanel(ctx: ExtensionContext, session: CallerSession, watches: Watches): Promise<void> {
  let panel: Panel | undefined;
  let pending: NodeJS.Timeout | undefined;
  const refreshSoon = (): void => {
    pending ??= setTimeout(() => {
      pending = undefined;
      panel?.refresh();
    }, COALESCE_MS).unref();
  };
  const ticker = setInterval(refreshSoon, TICK_MS).unref();
  session.events.on("change", refreshSoon);
  const show = (): Promise<void> =>
    ctx.ui.custom((tui, theme, keys, close) => {
      const withTerminal = async <Value>(use: () => Promise<Value>): Promise<Value> => {
        tui.stop();
        try {
          return await use();
        } finally {
          tui.start();
          tui.requestRender(true);
        }
      };
      panel = new Panel({
        theme,
        keys,
        close: () => close(),
        withTerminal,
        items: (everything) =>
          session.work.isClosed ? [] : [...watchItems(watches), ...operationItems(session, everything)],
        terminalRows: () => tui.terminal.rows,
        redraw: () => tui.requestRender(),
      });
      return panel;
    });
  try {
    await show();
  } finally {
    clearInterval(ticker);
    clearTimeout(pending);
    session.events.off("change", refreshSoon);
  }
}
