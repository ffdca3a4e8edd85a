import type { AutocompleteItem } from "@earendil-works/pi-tui";
import { shortId } from "../base/ids.ts";
import { oneLine } from "../base/plain.ts";
import { Refusal } from "../base/refusal.ts";
import { snapshotOf } from "../client/observe.ts";
import { usableProfiles } from "../config/profiles.ts";
import { RUN_COMMAND_CALL } from "./notices/manner.ts";
import { startRequested } from "./requests.ts";
import type { CallerSession } from "./session.ts";

const OPTION = /^--(?:worktree|(check|from|model|name)[ =](?:"([^"]*)"|'([^']*)'|(\S+)))(?:\s+|$)/;

/** Takes the leading options off. One that is not known must not pass for the task, which would then run without it. */
function takeOptions(args: string): { options: Record<string, string | true>; rest: string } {
  const options: Record<string, string | true> = {};
  let rest = args;
  for (let found = OPTION.exec(rest); found; found = OPTION.exec(rest)) {
    const [whole, name = "worktree", ...values] = found;
    options[name] = values.find((value) => value !== undefined) ?? true;
    rest = rest.slice(whole.length);
  }
  const unknown = /^--\S+/.exec(rest)?.[0];
  if (unknown === undefined) return { options, rest };
  const known = "--worktree, --check, --from, --model and --name";
  throw new Refusal(
    "invalid_input",
    `/pions run takes ${known}, not ${oneLine(unknown, 40)}. Put -- before a task that begins with it.`,
  );
}

/** `/pions run [profile] <task>`. The first word is the profile if one has that name, unless `--` comes before it. */
export async function runInBackground(args: string, { caller, work }: CallerSession): Promise<string> {
  const before = takeOptions(args);
  const [, first = "", rest = ""] = /^(\S*)\s*(.*)$/s.exec(before.rest) ?? [];
  const profile = caller.profiles().has(first.toLowerCase()) ? first : undefined;
  const after = takeOptions(profile === undefined ? before.rest : rest);
  const task = after.rest.replace(/^--(\s+|$)/, "");
  if (task.trim() === "")
    throw new Refusal("invalid_input", "Say what the worker should do: /pions run [profile] <task>.");
  const folder = await startRequested(work, { ...before.options, ...after.options, profile, task }, RUN_COMMAND_CALL);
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
