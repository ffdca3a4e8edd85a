import * as v from "valibot";
import { parseAs } from "../base/json.ts";
import { OFFLINE_VARIABLES } from "./quiet-start.ts";
import type { FlagValues } from "./setup.ts";

const VARIABLE = "PIONS_INHERITED";

/** These may be secret, so they reach the worker in its environment and are in no argument or file. */
const InheritedValues = v.object({
  extensionFlags: v.record(v.string(), v.union([v.string(), v.boolean()])),
  /** The caller's own values of the variables that `--offline` overwrites. */
  offline: v.record(v.string(), v.string()),
});
export type InheritedValues = v.InferOutput<typeof InheritedValues>;

export function withInheritedValues(
  environment: Readonly<Record<string, string>>,
  extensionFlags: FlagValues,
): Record<string, string> {
  const offline = Object.fromEntries(Object.entries(environment).filter(([name]) => OFFLINE_VARIABLES.includes(name)));
  return { ...environment, [VARIABLE]: JSON.stringify({ extensionFlags, offline }) };
}

/** In a worker. Its commands do not inherit them. */
export function takeInheritedValues(): InheritedValues {
  const values = parseAs(InheritedValues, process.env[VARIABLE]);
  if (!values) throw new Error("This extension runs only inside a worker that Pions launched");
  delete process.env[VARIABLE];
  return values;
}
