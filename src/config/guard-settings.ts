import * as v from "valibot";
import type { RecordedGuards } from "../operation/configuration.ts";

const count = (fallback: number, least = 1) => v.optional(v.pipe(v.number(), v.integer(), v.minValue(least)), fallback);
const seconds = (fallback: number) => v.optional(v.pipe(v.number(), v.minValue(0), v.maxValue(86_400)), fallback);
const minutes = (fallback: number) => v.optional(v.pipe(v.number(), v.gtValue(0), v.maxValue(1440)), fallback);
const on = v.optional(v.boolean(), true);
const guard = <Entries extends v.ObjectEntries>(entries: Entries) => v.strictObject({ enabled: on, ...entries });

export const ModelSetting = v.strictObject({ provider: v.string(), id: v.string() });

const Continuation = guard({
  maxInARow: count(3),
  starvedOutputTokens: count(64),
  starvedContextPercent: count(90),
  maxCompactions: count(2, 0),
  compactionGapSeconds: seconds(60),
  outageMinutes: minutes(15),
  stallMinutes: minutes(10),
});

const Loops = guard({
  window: count(64, 4),
  repeats: count(3, 2),
  maxCycle: count(32, 2),
  stagnantCalls: count(24, 2),
  failures: count(12, 2),
  cooldownSeconds: seconds(90),
});

const Compaction = guard({
  afterFailures: count(2, 0),
  maxAttempts: count(3),
  sliceTokens: count(8192, 256),
  maxSlices: count(6),
  dropAsLastResort: on,
  model: v.optional(ModelSetting),
});

export const GuardSettings = v.strictObject({
  continuation: v.optional(Continuation, {}),
  loops: v.optional(Loops, {}),
  shellTimeout: v.optional(guard({ seconds: seconds(1800) }), {}),
  compaction: v.optional(Compaction, {}),
  requirements: v.optional(guard({ maxReminders: count(2, 0) }), {}),
  feedback: v.optional(guard({ maxChars: count(4000, 200) }), {}),
});
export type GuardSettings = v.InferOutput<typeof GuardSettings>;

/** The settings of a recorded thread for today's guards. What they lack has its default, and what is gone is dropped. */
export function guardsFrom(recorded: RecordedGuards): GuardSettings {
  const kept = Object.entries(GuardSettings.entries).map(([name, { wrapped }]) => {
    const values = Object.entries(recorded[name] ?? {}).filter(([key]) => key in wrapped.entries);
    return [name, Object.fromEntries(values)];
  });
  return v.parse(GuardSettings, Object.fromEntries(kept));
}
