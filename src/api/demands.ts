// What Pions holds a worker's answer to.
import { Refusal } from "../base/refusal.ts";
import { findSchemaProblem } from "../operation/answer-schema.ts";
import type { ResolvedConfig } from "../operation/configuration.ts";
import type { Requested } from "../operation/events.ts";
import { MAX_CHECK_CHARS } from "../operation/limits.ts";

export type Demands = Pick<Requested, "check" | "schema">;

/** Refuses what is wrong whatever worker would get it. */
export function checkDemands({ check, schema }: Demands): void {
  const refuse = (message: string): Refusal => new Refusal("invalid_input", message);
  if (check?.trim() === "") throw refuse('"check" is blank. Give a command, or leave it out.');
  if (check?.includes("\0")) throw refuse('"check" holds a NUL character, which no command can.');
  if (check && check.length > MAX_CHECK_CHARS)
    throw refuse(`"check" is longer than the limit of ${MAX_CHECK_CHARS} characters. Put it in a script.`);
  const problem = schema && findSchemaProblem(schema);
  if (problem) throw refuse(`"schema" cannot be used as a JSON Schema: ${problem}.`);
}

/** The check that an operation gets. `fixed` is its profile's, which a call cannot replace. */
export function checkFor(
  config: ResolvedConfig,
  asked: string | undefined,
  fixed: string | undefined,
): string | undefined {
  if (fixed !== undefined && asked !== undefined && asked !== fixed) {
    throw new Refusal(
      "invalid_input",
      'The profile has a check of its own, which a call cannot replace. Leave "check" out.',
    );
  }
  const check = fixed ?? asked;
  if (check === undefined || config.offeredTools.includes("bash")) return check;
  throw new Refusal("forbidden", "A check runs through the worker's bash tool, and this worker would have none.");
}
