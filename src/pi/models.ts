import type { Api, Model } from "@earendil-works/pi-ai";
import type { ModelRegistry } from "@earendil-works/pi-coding-agent";
import { oneLine } from "../base/plain.ts";
import { Refusal } from "../base/refusal.ts";
import { modelLabel } from "../operation/configuration.ts";

/** The one model that `provider/id`, or an id alone, names. Never a near match, which `--model` would take. */
export function findModel(registry: ModelRegistry, name: string): Model<Api> {
  const wanted = name.toLowerCase();
  const all = registry.getAll();
  const exact =
    all.find((model) => modelLabel(model) === name) ?? all.find((model) => modelLabel(model).toLowerCase() === wanted);
  if (exact) return exact;
  const sameId = all.filter(({ id }) => id.toLowerCase() === wanted);
  const usable = sameId.filter((model) => registry.hasConfiguredAuth(model));
  const [only, ...others] = usable.length > 0 ? usable : sameId;
  const shown = oneLine(name, 200);
  if (!only) throw new Refusal("invalid_config", `Pi knows no model "${shown}". Pick one from \`pi --list-models\`.`);
  if (others.length === 0) return only;
  throw ambiguous(name, [only, ...others]);
}

function ambiguous(name: string, models: readonly Model<Api>[]): Refusal {
  const labels = models.map(modelLabel).join(", ");
  return new Refusal("invalid_config", `The model "${oneLine(name, 200)}" is ambiguous. Write one of: ${labels}.`);
}

/**
 * The model that Pi's `--model` would take for `name`, among those with credentials. A profile is written for many
 * people's Pis, so `sonnet` is enough. The name must be without its `:level`.
 */
export function findProfileModel(registry: ModelRegistry, name: string): Model<Api> {
  const wanted = name.trim().toLowerCase();
  const all = registry.getAll();
  const usable = all.filter((model) => registry.hasConfiguredAuth(model));
  const hasLabel = (model: Model<Api>): boolean => modelLabel(model).toLowerCase() === wanted;
  const hasId = ({ id }: Model<Api>): boolean => id.toLowerCase() === wanted;

  const labelled = usable.find((model) => modelLabel(model) === name) ?? usable.find(hasLabel);
  if (labelled) return labelled;
  // A model that is named in full is never swapped for a near one.
  const isExact = all.some((model) => hasLabel(model) || hasId(model));
  const matches = isExact ? usable.filter(hasId) : nearMatches(usable, wanted);
  const best = bestMatch(matches);
  if (!best) {
    const problem = `No model that Pi has credentials for matches "${oneLine(name, 200)}".`;
    throw new Refusal("invalid_config", `${problem} Use /login, or pick one from \`pi --list-models\`.`);
  }
  const tied = matches.filter(({ id }) => id === best.id);
  if (tied.length > 1) throw ambiguous(name, tied);
  return best;
}

/** The models with `wanted` in their id or name. In `provider/part`, that provider's go first. */
function nearMatches(models: readonly Model<Api>[], wanted: string): Model<Api>[] {
  const contains = ({ id, name }: Model<Api>, part: string): boolean =>
    id.toLowerCase().includes(part) || name.toLowerCase().includes(part);
  const ofProvider = models.filter((model) => {
    const prefix = `${model.provider.toLowerCase()}/`;
    return wanted.startsWith(prefix) && contains(model, wanted.slice(prefix.length));
  });
  return ofProvider.length > 0 ? ofProvider : models.filter((model) => contains(model, wanted));
}

/** Pi's order: the provider's own rank, then an id without a date, then the id that sorts last. */
function bestMatch(models: readonly Model<Api>[]): Model<Api> | undefined {
  const dated = ({ id }: Model<Api>): number => Number(/-\d{8}$/.test(id));
  return models.toSorted((a, b) => (a.rank ?? 0) - (b.rank ?? 0) || dated(a) - dated(b) || b.id.localeCompare(a.id))[0];
}

/** A virtual model is one that an extension routes to others, under any provider's name. */
export function isFromExtension(registry: ModelRegistry, model: Model<Api>): boolean {
  return model.api === "pi-virtual" || registry.getRegisteredProviderIds().includes(model.provider);
}
