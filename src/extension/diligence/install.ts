import { plain } from "../../base/plain.ts";
import type { GuardSettings } from "../../config/guard-settings.ts";
import { installFeedback } from "../../guards/feedback.ts";
import { installGuards } from "../../guards/install.ts";
import type { CallerSession } from "../session.ts";
import { installSpecs } from "./specs.ts";

/** The guards in a person's own session, where they warn and never end anything. */
export function installDiligence({ pi, ctx, work, notices }: CallerSession, settings: GuardSettings): void {
  const { isBusy } = installGuards(pi, {
    settings,
    mayContinue: () => true,
    acted: (guard, action) => pi.appendEntry("pions-guard", { guard, action }),
    rested: () => notices.deliverSoon(),
    giveUp: ({ message }) => ctx.ui.notify(plain(`Pions: ${message}`), "warning"),
  });
  notices.holdWhile(isBusy);
  if (settings.requirements.enabled) installSpecs(pi, settings.requirements);
  if (settings.feedback.enabled) installFeedback(pi, work.store, settings.feedback);
}
