import type { AssistantMessage } from "@earendil-works/pi-ai";

const FILE_ERROR =
  /^E(NOSPC|DQUOT|FBIG|ROFS|IO|ACCES|PERM|NOENT|MFILE|NFILE): [^,\n]+, (write|open|mkdir|rename|fsync)\b/;

/** Pi reports a failed write to its session file as an error of the model, with Node's own message. */
export function isLocalFailure({ stopReason, errorMessage = "" }: AssistantMessage): boolean {
  return stopReason === "error" && FILE_ERROR.test(errorMessage);
}
