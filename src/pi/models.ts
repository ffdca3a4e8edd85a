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
  throw new Refusal(
    "invalid_config",
    `The model "${shown}" is ambiguous. Write one of: ${[only, ...others].map(modelLabel).join(", ")}.`,
  );
}

/** A virtual model is one that an extension routes to others, under any provider's name. */
export function isFromExtension(registry: ModelRegistry, model: Model<Api>): boolean {
  return model.api === "pi-virtual" || registry.getRegisteredProviderIds().includes(model.provider);
}
