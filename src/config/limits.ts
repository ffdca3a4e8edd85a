import * as v from "valibot";

const positive = v.pipe(v.number(), v.gtValue(0));

/** `limits`, as a configuration file or a profile writes it. */
export const LimitSettings = v.strictObject({
  minutes: v.optional(v.pipe(positive, v.maxValue(10_080))),
  turns: v.optional(v.pipe(positive, v.integer())),
  costUsd: v.optional(positive),
});
