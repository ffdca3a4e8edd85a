import * as v from "valibot";
import { cancel } from "../../api/cancel.ts";
import { close } from "../../api/close.ts";
import { checkNotAbove, find } from "../../api/find.ts";
import { send } from "../../api/send.ts";
import { recover, snapshotOf } from "../../client/observe.ts";
import { closedText, sentNote } from "../../format/outcome.ts";
import { statusAt } from "../../format/record.ts";
import { latestInThread } from "../../store/threads.ts";
import { blockKey, endKey, questionKeys } from "../notices/news.ts";
import type { Offer } from "../offer.ts";
import type { Tool } from "./define.ts";
import { backgroundNote } from "./delegate.ts";
import { flag, instructions, text } from "./fields.ts";
import { statusReply } from "./reply.ts";

const CancelInput = v.strictObject({ operationId: v.string() });

export const cancelTool: Tool<typeof CancelInput> = {
  name: "pions_cancel",
  description: "Stop an operation and all it started.",
  input: CancelInput,
  async run({ operationId }, { session }) {
    const folder = checkNotAbove(session.work, find(session.work, operationId));
    const hadEnded = snapshotOf(folder).operation.end !== undefined;
    const snapshot = await cancel(folder, session.caller.signature);
    const { state, end, acceptance } = snapshot.operation;
    const notes = [hadEnded && "It had ended already.", acceptance && "pions_result gives its answer."];
    const { blocks, details } = statusReply(snapshot, ...notes.filter((note) => typeof note === "string"));
    const isError = state === "unknown" && !hadEnded;
    // An answer that won the race is still news.
    return {
      blocks,
      details: {
        ...details,
        error: isError ? end?.cause?.reason : undefined,
        told: acceptance ? [] : [endKey(folder.id)],
      },
      isError,
    };
  },
};

const SendInput = v.strictObject({ operationId: v.string(), model: text, message: instructions("message") });

export const sendTool = ({ models }: Offer): Tool<typeof SendInput> => ({
  undeclared: models.length > 0 ? [] : ["model"],
  name: "pions_send",
  description: "Steer or answer a running worker, or give an ended one a background follow-up.",
  input: SendInput,
  async run({ operationId, model, message }, call) {
    const { session, toolCallId } = call;
    const sent = await send(session.work, find(session.work, operationId), {
      text: message,
      model,
      by: session.caller.signature,
      callId: toolCallId,
      hasSeen(id, report) {
        // A script reads each reply as it comes, while a model has written all of a message's calls beforehand.
        const isFromScript = toolCallId.includes("/");
        const key = blockKey(id, report);
        return session.ledger.hadRead(key) || (isFromScript && session.ledger.replied.has(key));
      },
    });
    const snapshot = snapshotOf(sent.folder);
    const notes = [sentNote(sent), ...(sent.as === "follow_up" ? [backgroundNote(call)] : [])];
    const { blocks, details } = statusReply(snapshot, ...notes);
    return { blocks, details: { ...details, sent: sent.as, told: questionKeys([snapshot]) } };
  },
});

const CloseInput = v.strictObject({ operationId: v.string(), force: flag });

export const closeTool: Tool<typeof CloseInput> = {
  name: "pions_close",
  description: "Retire an ended thread. Results stay. force: even with unfinished children.",
  input: CloseInput,
  async run({ operationId, force = false }, { session }) {
    await recover(session.work.store);
    const last = latestInThread(snapshotOf(find(session.work, operationId)));
    checkNotAbove(session.work, last.folder);
    const closed = await close(last, session.caller.signature, force);
    return {
      blocks: [closedText(closed)],
      details: { ...statusAt(closed), closed: true },
    };
  },
};
