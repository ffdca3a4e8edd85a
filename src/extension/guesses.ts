// What a call will want of its worker, as far as unfinished arguments or a script's text tell.
import type { NewThread } from "../api/plan.ts";
import { SHORT_ID_CHARS, shortId } from "../base/ids.ts";
import type { Offer } from "./offer.ts";

export const STARTING_TOOLS = ["pions_delegate", "pions_background"];

const STARTING_TOOL = new RegExp(STARTING_TOOLS.join("|"));

/** Names that are not on offer count as absent, since they may be half written. */
export function guessFromArguments(offer: Offer, given: Readonly<Record<string, unknown>>): NewThread {
  const { worktree, from } = given;
  const profile = offer.profiles.find(({ name }) => name === given.profile);
  return {
    profile: profile?.name,
    model: offer.models.find(({ model }) => model === given.model)?.model,
    worktree: worktree === true || profile?.worktree === true,
    from: typeof from === "string" && from.length >= SHORT_ID_CHARS ? shortId(from) : undefined,
  };
}

/** One guess for each place where a script names a starting tool, from the literals that follow the name. */
export function guessFromScript(offer: Offer, code: string): NewThread[] {
  const [, ...calls] = code.split(STARTING_TOOL);
  return calls.map((text) => {
    const literal = (field: string) => new RegExp(`\\b${field}["']?\\s*:\\s*["'\`]([^"'\`]*)`).exec(text)?.[1];
    const worktree = /\b(worktree["']?\s*:\s*true|from["']?\s*:)/.test(text);
    return guessFromArguments(offer, { profile: literal("profile"), model: literal("model"), worktree });
  });
}
