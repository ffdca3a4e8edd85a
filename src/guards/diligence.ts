import type { GuardSettings } from "../config/guard-settings.ts";
import type { CallerSession } from "../extension/session.ts";
import { plain } from "../text/plain.ts";
import { installFeedback } from "./feedback.ts";
import { installGuards } from "./install.ts";
import { installSpecs } from "./specs.ts";

/** The guards in a person's own session, where they warn and never end anything. */
export function installDiligence({ pi, ctx, store, courier }: CallerSession, settings: GuardSettings): void {
  const { isBusy } = installGuards(pi, {
    settings,
    mayContinue: () => true,
    acted: (guard, action) => pi.appendEntry("pions-guard", { guard, action }),
    rested: () => courier.poke(),
    giveUp: ({ message }) => ctx.ui.notify(plain(`Pions: ${message}`), "warning"),
  });
  courier.holdWhile(isBusy);
  if (settings.requirements.enabled) installSpecs(pi, settings.requirements);
  if (settings.feedback.enabled) installFeedback(pi, store, settings.feedback);
}
