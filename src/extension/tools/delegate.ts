import * as v from "valibot";
import { startOnce } from "../../api/keys.ts";
import { waitOrCancel } from "../../api/wait.ts";
import { oneLine } from "../../base/plain.ts";
import { asRefusal, Refusal } from "../../base/refusal.ts";
import { snapshotOf } from "../../client/observe.ts";
import { describeProfiles } from "../../config/profile-catalogue.ts";
import { MAX_KEY_CHARS, MAX_NAME_CHARS } from "../../operation/limits.ts";
import type { OperationFolder } from "../../store/layout.ts";
import type { Offer } from "../offer.ts";
import type { Call, Tool } from "./define.ts";
import { flag, instructions, requirements, text } from "./fields.ts";
import { outcomeReply, progressReply, type Reply, statusReply } from "./reply.ts";

const Input = v.strictObject({
  // These come first, so that a model writes them before the task and the right worker is launched ahead.
  profile: text,
  model: text,
  worktree: flag,
  from: text,
  name: v.optional(v.pipe(v.string(), v.maxLength(MAX_NAME_CHARS))),
  task: instructions("task"),
  requirements,
  key: v.optional(v.pipe(v.string(), v.maxLength(MAX_KEY_CHARS))),
  check: text,
  schema: v.optional(v.looseObject({})),
});

function startFor(
  { profile, model, worktree, from, ...task }: v.InferOutput<typeof Input>,
  call: Call,
): Promise<OperationFolder> {
  if (call.signal?.aborted) throw new Refusal("unavailable", "The call was interrupted before anything was started.");
  return startOnce(
    call.session.work,
    { profile, model, worktree: worktree || undefined, from },
    { ...task, callId: call.toolCallId },
  );
}

async function awaitOutcome(folder: OperationFolder, { signal, update, session }: Call): Promise<Reply> {
  session.foreground.add(folder.id);
  try {
    return outcomeReply(await waitOrCancel(folder, (snapshot) => update(progressReply(snapshot)), signal));
  } catch (error) {
    const { code, message } = asRefusal(error);
    const caution = `\nOperation ${folder.id} may still be running. Check it with pions_operation before you ask again.`;
    const text = code === "not_found" ? message : message + caution;
    return { blocks: [text], details: { operationId: folder.id, state: "unknown", error: code }, isError: true };
  } finally {
    session.foreground.delete(folder.id);
  }
}

export function delegateTools({ profiles, models }: Offer): Tool<typeof Input>[] {
  const undeclared = ["key", ...(profiles.length > 0 ? [] : ["profile"]), ...(models.length > 0 ? [] : ["model"])];
  const listed = models.map(({ model, note }) => `\n${model}${note ? `: ${oneLine(note, 120)}` : ""}`);
  const catalogue = describeProfiles(profiles) + (listed.length > 0 ? `\nOptional models:${listed.join("")}` : "");
  return [
    {
      name: "pions_delegate",
      description: `Have a Pi worker do a task and answer. It sees only task and requirements. Calls run in parallel. worktree: isolate its edits. from: start on that operation's work. check: command that must pass. schema: the answer's JSON Schema.${catalogue}`,
      input: Input,
      undeclared,
      run: async (input, call) => awaitOutcome(await startFor(input, call), call),
    },
    {
      name: "pions_background",
      description: "Like pions_delegate, but returns an id at once. You are told when it ends; don't poll.",
      input: Input,
      undeclared,
      run: async (input, call) => statusReply(snapshotOf(await startFor(input, call)), backgroundNote(call)),
    },
  ];
}

export function backgroundNote({ session }: Call): string {
  const isTold = session.caller.notify === "wake" && session.ctx.hasUI;
  return isTold
    ? "You will be told when it ends. To wait for it, call pions_wait."
    : "Call pions_wait to get its answer.";
}
