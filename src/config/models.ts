// Which model a worker gets: the call's choice, or else its profile's, the configured one, or its caller's.

import { clampThinkingLevel } from "@earendil-works/pi-ai";
import * as v from "valibot";
import { oneLine } from "../base/plain.ts";
import { Refusal } from "../base/refusal.ts";
import { modelLabel, type RequestedConfig, type ResolvedConfig, ThinkingLevel } from "../operation/configuration.ts";
import { findModel, findProfileModel, isFromExtension } from "../pi/models.ts";
import type { Caller } from "./caller.ts";
import type { Profile } from "./profile.ts";
import { blaming } from "./profiles.ts";
import type { Settings } from "./settings.ts";
import { listedModels } from "./settings.ts";

export interface ChosenModel {
  readonly requested: Pick<RequestedConfig, "model" | "thinkingLevel">;
  readonly resolved: Pick<ResolvedConfig, "model" | "providerFromExtension" | "thinkingLevel">;
}

function checkListed(settings: Settings, asked: string): string {
  const names = listedModels(settings).map(({ model }) => model);
  if (names.includes(asked.trim())) return asked.trim();
  const next =
    names.length > 0 ? `Use one of: ${names.join(", ")}.` : 'Leave it out, since no "models" are configured.';
  throw new Refusal("invalid_input", `"${oneLine(asked, 100)}" is not a model that a call may choose. ${next}`);
}

/** A profile may write a thinking level after its model, as in `sonnet:high`. */
function wishOf(profile: Profile | undefined): { name?: string; level?: ThinkingLevel } {
  const named = profile?.model === "inherit" ? undefined : profile?.model || undefined;
  const suffix = v.safeParse(ThinkingLevel, /:(\w+)$/.exec(named ?? "")?.[1]);
  return suffix.success
    ? { name: named?.replace(/:\w+$/, ""), level: suffix.output }
    : { name: named, level: profile?.thinking };
}

export function chooseModel(caller: Caller, profile: Profile | undefined, asked: string | undefined): ChosenModel {
  const { settings, registry } = caller;
  const wish = wishOf(profile);
  const configured = settings.model && `${settings.model.provider.trim()}/${settings.model.id.trim()}`;
  const name = asked === undefined ? (wish.name ?? configured) : checkListed(settings, asked);
  const isProfiles = asked === undefined && wish.name !== undefined;
  const find = (wanted: string) =>
    isProfiles ? blaming(profile, "model", () => findProfileModel(registry, wanted)) : findModel(registry, wanted);
  const model = name ? find(name) : caller.model;
  if (!model) throw new Refusal("invalid_config", 'No model is selected. Select one, or set "model" in .pions.json.');

  const requested = { model: name, thinkingLevel: wish.level ?? settings.thinkingLevel };
  const wantedLevel = requested.thinkingLevel ?? caller.thinkingLevel;
  const thinkingLevel = clampThinkingLevel(model, wantedLevel);
  // A level that was not written for this very model is fitted to it.
  if (thinkingLevel !== wantedLevel && settings.thinkingLevel && !wish.level && !profile?.model && !asked) {
    const problem = `${modelLabel(model)} has no thinking level "${wantedLevel}". Its nearest is "${thinkingLevel}".`;
    throw new Refusal("invalid_config", `${problem} Change "thinkingLevel" in .pions.json.`);
  }
  const providerFromExtension = isFromExtension(registry, model);
  return {
    requested,
    resolved: { model: { provider: model.provider, id: model.id }, providerFromExtension, thinkingLevel },
  };
}
