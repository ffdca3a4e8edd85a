import * as v from "valibot";
import { MAX_REQUIREMENT_CHARS, MAX_REQUIREMENTS, MAX_TASK_BYTES } from "../../operation/limits.ts";

export const text = v.optional(v.string());
export const flag = v.optional(v.boolean());

export const upTo = (most: number) => v.optional(v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(most)));

/** A task, or a message that may become one. */
export const instructions = (field: string) =>
  v.pipe(
    v.string(),
    v.check((given) => given.trim() !== "", `"${field}" is blank. Say what the worker should do.`),
    v.check(
      (given) => Buffer.byteLength(given) <= MAX_TASK_BYTES,
      `"${field}" is larger than the limit of 4 MiB. Put the bulk in a file and name the file.`,
    ),
  );

export const requirements = v.optional(
  v.pipe(v.array(v.pipe(v.string(), v.maxLength(MAX_REQUIREMENT_CHARS))), v.maxLength(MAX_REQUIREMENTS)),
);
