// Requests that come from no model: from the `pions` command, `/pions run` and other extensions.

import * as v from "valibot";
import { find } from "../api/find.ts";
import { startOnce } from "../api/keys.ts";
import { type Sent, send } from "../api/send.ts";
import type { Work } from "../api/work.ts";
import { Refusal } from "../base/refusal.ts";
import { snapshotOf } from "../client/observe.ts";
import { explainIssue } from "../config/source.ts";
import { MAX_KEY_CHARS, MAX_NAME_CHARS } from "../operation/limits.ts";
import type { OperationFolder } from "../store/layout.ts";
import { latestInThread } from "../store/threads.ts";
import { flag, instructions, requirements, text } from "./tools/fields.ts";

const filled = (maxChars: number) => v.optional(v.pipe(v.string(), v.minLength(1), v.maxLength(maxChars)));

const StartInput = v.strictObject({
  task: instructions("task"),
  profile: text,
  model: text,
  worktree: flag,
  from: text,
  check: text,
  schema: v.optional(v.looseObject({})),
  name: filled(MAX_NAME_CHARS),
  requirements,
  key: filled(MAX_KEY_CHARS),
});

const SendInput = v.strictObject({ operationId: v.string(), model: text, message: instructions("message") });

/** A blank value is refused, where a tool would drop it: from a program it is most likely an unset variable. */
export function parseRequest<Schema extends v.GenericSchema>(schema: Schema, input: unknown): v.InferOutput<Schema> {
  const parsed = v.safeParse(schema, input);
  if (parsed.success) return parsed.output;
  throw new Refusal("invalid_input", explainIssue(schema, parsed.issues[0]));
}

/** The one place where such a request becomes an origin and a task. */
export function startRequested(work: Work, input: unknown, callId: string): Promise<OperationFolder> {
  const { profile, model, worktree, from, ...task } = parseRequest(StartInput, input);
  return startOnce(work, { profile, model, worktree: worktree || undefined, from }, { ...task, callId });
}

/** The message answers the question that is open when it comes, and no later one. */
export async function sendRequested(work: Work, input: unknown, by: string, callId: string): Promise<Sent> {
  const { operationId, model, message } = parseRequest(SendInput, input);
  const { folder, operation } = latestInThread(snapshotOf(find(work, operationId)));
  const hasSeen = (id: string, report: number): boolean => id === folder.id && report === operation.block?.report;
  return send(work, folder, { text: message, model, by, callId, hasSeen });
}
