import * as v from "valibot";
import { CHANGE_ACTIONS, errorOf } from "../../api/changes/outcome.ts";
import { readDiff } from "../../api/changes/recorded.ts";
import { checkNotAbove, find } from "../../api/find.ts";
import { boundaryBefore } from "../../base/plain.ts";
import { Refusal } from "../../base/refusal.ts";
import { snapshotOf } from "../../client/observe.ts";
import { changeText } from "../../format/changes.ts";
import { readableDiff } from "../../format/diff.ts";
import { CHUNK_BYTES } from "../../operation/limits.ts";
import type { Stored } from "../../store/read.ts";
import { modelLander } from "../landers.ts";
import type { Tool } from "./define.ts";
import { text } from "./fields.ts";
import { detailsOf, type Reply } from "./reply.ts";

const Input = v.strictObject({ operationId: v.string(), action: v.picklist(CHANGE_ACTIONS), cursor: text });

export const changesTool: Tool<typeof Input> = {
  name: "pions_changes",
  description: "A worktree's work. land merges it into your files.",
  input: Input,
  async run({ operationId, action, cursor }, { session, ctx, signal }) {
    const folder = checkNotAbove(session.work, find(session.work, operationId));
    if (action === "diff") return diffReply(snapshotOf(folder), cursor);
    const { changeWork } = await import("../../api/changes/act.ts");
    const outcome = await changeWork(action, folder, session.caller.signature, () => modelLander(session, ctx, signal));
    const message = changeText(outcome);
    const error = errorOf(outcome);
    const conflicts = outcome.type === "conflict" ? outcome.conflicts.map(({ path }) => path) : undefined;
    return {
      blocks: [message],
      details: { ...detailsOf(outcome.stored), outcome: outcome.type, conflicts, error },
      structured: { message },
      isError: error !== undefined,
    };
  },
};

function diffReply(stored: Stored, cursor: string | undefined): Reply {
  const bytes = Buffer.from(readableDiff(readDiff(stored)));
  const start = Number(cursor ?? 0);
  if (!Number.isInteger(start) || start < 0 || start > bytes.length) {
    throw new Refusal("invalid_input", "That cursor is not from this diff. Leave it out to read from the start.");
  }
  const limit = boundaryBefore(bytes, start + CHUNK_BYTES);
  const lineEnd = bytes.lastIndexOf("\n", limit - 1) + 1;
  const end = lineEnd > start ? lineEnd : limit;
  const page = bytes.toString("utf8", start, end);
  const nextCursor = end < bytes.length ? String(end) : undefined;
  const note = nextCursor
    ? [`Above are bytes ${start} to ${end} of ${bytes.length}. For more, give cursor "${nextCursor}".`]
    : [];
  return {
    blocks: [page || "No file changed.", ...note],
    details: { ...detailsOf(stored), nextCursor, outcome: "diff" },
    structured: { text: page },
  };
}
