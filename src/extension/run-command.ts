import type { AutocompleteItem } from "@earendil-works/pi-tui";
import { shortId } from "../base/ids.ts";
import { oneLine } from "../base/plain.ts";
import { Refusal } from "../base/refusal.ts";
import { snapshotOf } from "../client/observe.ts";
import { usableProfiles } from "../config/profiles.ts";
import { RUN_COMMAND_CALL } from "./notices/manner.ts";
import { startRequested } from "./requests.ts";
import type { CallerSession } from "./session.ts";

/** `/pions run [profile] <task>`. The first word is the profile if one has that name, unless `--` comes before it. */
export async function runInBackground(args: string, { caller, work }: CallerSession): Promise<string> {
  const [, first = "", rest = ""] = /^(\S*)\s*(.*)$/s.exec(args) ?? [];
  const profile = caller.profiles().has(first.toLowerCase()) ? first : undefined;
  const task = profile !== undefined || first === "--" ? rest : args;
  if (task.trim() === "")
    throw new Refusal("invalid_input", "Say what the worker should do: /pions run [profile] <task>.");
  const folder = await startRequested(work, { profile, task }, RUN_COMMAND_CALL);
  const { state, request } = snapshotOf(folder).operation;
  const under = request.requested.profile === undefined ? "" : ` with the profile ${request.requested.profile}`;
  return `Operation ${shortId(folder.id)} is ${state}${under}. /pions shows it.`;
}

export function profileItems({ caller }: CallerSession): AutocompleteItem[] {
  return usableProfiles(caller.profiles()).map(({ name, description }) => ({
    value: oneLine(name, 200),
    label: oneLine(name, 60),
    description: description ? oneLine(description, 120) : undefined,
  }));
}
