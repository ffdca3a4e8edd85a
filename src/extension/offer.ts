import { Refusal } from "../base/refusal.ts";
import type { Profile } from "../config/profile.ts";
import { ignoredKeysNote, usableProfiles } from "../config/profiles.ts";
import { findProfileProblem } from "../config/resolve.ts";
import { DEFAULT_SETTINGS, listedModels } from "../config/settings.ts";
import { pinSettings } from "./pinned.ts";
import type { CallerSession } from "./session.ts";

/** What the tools tell the model that it may choose. It stands for a whole session, to spare the prompt cache. */
export interface Offer {
  readonly profiles: readonly Profile[];
  readonly models: readonly { readonly model: string; readonly note?: string }[];
}

export const NO_OFFER: Offer = { profiles: [], models: [] };

/** Broken settings are reported by whoever needs them. */
function unlessRefused<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}

/** Reads the configuration at a session's start, and tells the person of the profiles that cannot work. */
export function loadOffer(session: CallerSession, isReload: boolean): Offer {
  const { caller, ctx } = session;
  const settings = unlessRefused(() => caller.settings()) ?? DEFAULT_SETTINGS;
  const loaded = caller.profiles();
  const parsed = usableProfiles(loaded);
  pinSettings(ctx, parsed, isReload);

  const own = parsed.filter(({ origin }) => origin !== "bundled");
  const described = own.length > 0 ? unlessRefused(() => caller.describeNow()) : undefined;
  const problems = new Map(own.map((profile) => [profile, described && findProfileProblem(described, profile)]));
  const profiles = parsed.filter((profile) => !problems.get(profile));
  if (!caller.own) {
    const refusals = [...loaded.values(), ...problems.values()].filter((entry) => entry instanceof Refusal);
    for (const { message } of refusals) session.warn(`A profile is off. ${message}`);
    const notes = profiles.flatMap((profile) => ignoredKeysNote(profile) ?? []);
    const summary =
      notes.length > 2
        ? `Pions ignores some keys of ${notes.length} profiles. /pions doctor names them.`
        : notes.join("\n");
    if (summary) ctx.ui.notify(summary);
  }
  return { profiles, models: listedModels(settings) };
}
