import { UNCHECKED } from "../../src/operation/decide.ts";
import { type Cause, causeOf } from "../../src/operation/events.ts";
import type { Start } from "../../src/protocol/messages.ts";

export const NO_DATA = causeOf("invalid_answer", "The worker gave no answer that fits the schema. Its text is kept.");

/** How far a worker's answer has got with its check and its schema. It outlasts a reload. */
export class Proof {
  /** True only while no tool has run since the check passed. */
  hasPassed = false;
  isChecking = false;
  failedChecks = 0;
  misfits = 0;
  /** Set once the check has failed for good. */
  failure: Cause | undefined;
  /** The last turn ended on a tool of Pions', and the model is not asked again. */
  hasEndedRun = false;

  /** Why an answer that is otherwise whole does not complete the operation. */
  shortfall({ check, schema }: Pick<Start, "check" | "schema">, hasData: boolean): Cause | undefined {
    if (schema && !hasData) return NO_DATA;
    return check === undefined || this.hasPassed ? undefined : (this.failure ?? UNCHECKED);
  }
}
