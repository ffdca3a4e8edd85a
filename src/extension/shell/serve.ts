import { randomUUID } from "node:crypto";
import type { Work } from "../../api/work.ts";
import { snapshotOf } from "../../client/observe.ts";
import { usableProfiles } from "../../config/profiles.ts";
import { findProfileProblem } from "../../config/resolve.ts";
import { sentNote } from "../../format/outcome.ts";
import type { ShellReply, ShellRequest } from "../../protocol/shell.ts";
import { sendRequested, startRequested } from "../requests.ts";

/** Does what `pions run` or `pions send` asks for, as this caller. */
export async function serveCommand(work: Work, request: Exclude<ShellRequest, { type: "told" }>): Promise<ShellReply> {
  if (request.type === "profiles") {
    const caller = await work.source.describe();
    const problems = usableProfiles(caller.profiles()).flatMap((profile) => {
      const problem = findProfileProblem(caller, profile);
      return problem ? [[profile.path, problem.message]] : [];
    });
    return { problems: Object.fromEntries(problems) };
  }
  const callId = `pions ${request.type} ${randomUUID()}`;
  if (request.type === "send") {
    const sent = await sendRequested(work, request.input, request.by, callId);
    return { folder: sent.folder.path, sent: sent.as, note: sentNote(sent) };
  }
  const folder = await startRequested(work, request.input, callId);
  return { folder: folder.path, reused: snapshotOf(folder).operation.request.caller.toolCallId !== callId };
}
