import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { CallerSession } from "../session.ts";
import { watchItems } from "../watches/views.ts";
import type { Watches } from "../watches/watches.ts";
import { operationItems } from "./operation-items.ts";
import { Panel, type PanelAction } from "./panel.ts";

/** For clocks, and for operations that other sessions follow. */
const TICK_MS = 1000;
const COALESCE_MS = 100;

/** Resolves when the panel is closed. Notices wait until then, so that no turn begins behind it. */
export async function openPanel(ctx: ExtensionContext, session: CallerSession, watches: Watches): Promise<void> {
  const release = session.notices.hold();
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
  const show = (): Promise<PanelAction | undefined> =>
    ctx.ui.custom((tui, theme, keys, close) => {
      panel = new Panel({
        theme,
        keys,
        close,
        items: (everything) =>
          session.work.isClosed ? [] : [...watchItems(watches), ...operationItems(session, everything)],
        terminalRows: () => tui.terminal.rows,
        redraw: () => tui.requestRender(),
      });
      return panel;
    });
  try {
    for (let action = await show(); action && !session.work.isClosed; action = await show()) {
      await action.run("").catch((error) => session.warn(error));
    }
  } finally {
    clearInterval(ticker);
    clearTimeout(pending);
    session.events.off("change", refreshSoon);
    release();
  }
}
