import type { Stored } from "../store/read.ts";
import { dataOf, readResult } from "../store/results.ts";
import { observedOf, resultOf } from "./record.ts";

/** Where an operation stands, with its whole answer, for a script or an extension. */
export function outcomeData(stored: Stored) {
  const { state, acceptance, block, end } = stored.operation;
  return {
    operationId: stored.folder.id,
    state,
    text: acceptance && readResult(stored).toString(),
    data: dataOf(stored),
    result: resultOf(stored),
    ...observedOf(stored),
    question: block?.cause === "question" ? block.text : undefined,
    reason: end?.cause?.reason,
    message: end?.cause?.message,
  };
}
