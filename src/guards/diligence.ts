import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { GuardSettings } from "../operation/guard-settings.ts";
import type { Store } from "../store/layout.ts";
import { plain } from "../text/plain.ts";
import { installFeedback } from "./feedback.ts";
import { installGuards } from "./install.ts";
import { installSpecs } from "./specs.ts";

/** The guards in a person's own session, where they warn and never end anything. */
export function installDiligence(pi: ExtensionAPI, ctx: ExtensionContext, store: Store, settings: GuardSettings): void {
  installGuards(pi, {
    settings,
    mayContinue: () => true,
    acted: (guard, action) => pi.appendEntry("pions-guard", { guard, action }),
    giveUp: ({ message }) => ctx.ui.notify(plain(`Pions: ${message}`), "warning"),
  });
  if (settings.requirements.enabled) installSpecs(pi, settings.requirements);
  if (settings.feedback.enabled) installFeedback(pi, store, settings.feedback);
}
