// Version 1 of what a watch writes into its session. It has no defaults and none of the rules for new input, so that
// a change to those never makes a stored watch vanish or change.
import * as v from "valibot";

const text = v.string();
const cursor = v.nullable(text);

const StoredSpec = v.object({
  name: text,
  purpose: text,
  mode: v.picklist(["once", "continuous"]),
  command: text,
  args: v.array(text),
  cwd: v.optional(text),
  delivery: v.picklist(["explain", "notify"]),
  explanation: v.optional(text),
  intervalSeconds: v.number(),
  timeoutSeconds: v.number(),
  maxDurationSeconds: v.optional(v.number()),
  logLevel: v.picklist(["off", "info", "debug"]),
  autoResume: v.boolean(),
});

const StoredEvent = v.object({ id: text, summary: text, data: v.optional(v.unknown()) });

const Batch = v.object({ key: text, at: v.number(), events: v.array(StoredEvent) });
export type Batch = v.InferOutput<typeof Batch>;

const Pause = v.object({ reason: text, holdsDelivery: v.boolean() });
export type Pause = v.InferOutput<typeof Pause>;

const change = <const Type extends string, Entries extends v.ObjectEntries>(type: Type, entries: Entries) =>
  v.object({ v: v.literal(1), type: v.literal(type), id: text, ...entries });

/** Replaying a branch's changes gives its watches. */
export const Change = v.variant("type", [
  change("started", { sessionId: text, at: v.number(), spec: StoredSpec }),
  change("found", { batch: Batch, cursor, reported: v.array(text) }),
  change("advanced", { cursor }),
  change("paused", Pause.entries),
  change("resumed", {}),
  change("ended", { how: v.picklist(["stopped", "expired"]) }),
]);
export type Change = v.InferOutput<typeof Change>;
