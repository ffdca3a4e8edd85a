// What the `pions` command asks of a Pi: one request and one reply on a connection.
import type { Socket } from "node:net";
import * as v from "valibot";
import { parseAs } from "../base/json.ts";
import { asRefusal, Refusal, type RefusalCode } from "../base/refusal.ts";

/** Set for a Pi that the command starts for one request. It names the socket on which the command waits. */
export const COMMAND_VARIABLE = "PIONS_COMMAND_SOCKET";
/** The listener on which a worker takes the requests of the commands that it runs. */
export const SHELL_LISTENER = "sh";
/** The caller of all that the command starts outside a worker. Those operations share their `maxWorkers`. */
export const COMMAND_SESSION = "pions-command";

const ShellRequest = v.variant("type", [
  /** The Pi checks `input`, as it does an extension's. */
  v.object({ type: v.literal("start"), input: v.unknown() }),
  v.object({ type: v.literal("send"), input: v.unknown(), by: v.string() }),
  /** For the doctor: which profiles no call could use. */
  v.object({ type: v.literal("profiles") }),
  /** The command has printed how the operation ended, so no notice need tell of it. */
  v.object({ type: v.literal("told"), operationId: v.string() }),
]);
export type ShellRequest = v.InferOutput<typeof ShellRequest>;

const ShellReply = v.object({
  /** The path of the operation's folder, if the request was about one. */
  folder: v.optional(v.string(), ""),
  /** What is wrong with a profile, by its path. */
  problems: v.optional(v.record(v.string(), v.string())),
  /** A key gave an operation that was there already. */
  reused: v.optional(v.boolean()),
  sent: v.optional(v.picklist(["taken", "waiting", "follow_up"])),
  note: v.optional(v.string()),
});
export type ShellReply = v.InferInput<typeof ShellReply>;
export type ParsedReply = v.InferOutput<typeof ShellReply>;

const CODES = [
  "invalid_input",
  "invalid_config",
  "not_found",
  "not_accepted",
  "corrupt",
  "forbidden",
  "unavailable",
] as const satisfies readonly RefusalCode[];
const Refused = v.object({ error: v.picklist(CODES), message: v.string() });

/** Unlike iterating over the socket, this leaves it open for writing. */
function readToEnd(socket: Socket): Promise<Buffer> {
  const chunks: Buffer[] = [];
  return new Promise((resolve, reject) => {
    socket.on("data", (chunk: Buffer) => chunks.push(chunk));
    socket.once("end", () => resolve(Buffer.concat(chunks)));
    socket.on("error", reject);
  });
}

/** Throws what the Pi refused with. */
export async function askOver(socket: Socket, request: ShellRequest): Promise<ParsedReply> {
  socket.end(JSON.stringify(request));
  const reply = parseAs(v.union([Refused, ShellReply]), await readToEnd(socket));
  if (!reply) throw new Refusal("unavailable", "Pi ended without a reply. `pions list` shows what it had started.");
  if ("error" in reply) throw new Refusal(reply.error, reply.message);
  return reply;
}

/** The socket must allow being half open. */
export async function answerOver(socket: Socket, serve: (request: ShellRequest) => Promise<ShellReply>): Promise<void> {
  const request = parseAs(ShellRequest, await readToEnd(socket));
  let reply: ShellReply | v.InferOutput<typeof Refused>;
  try {
    if (!request) throw new Refusal("invalid_input", "The `pions` command is of another release than Pions in Pi.");
    reply = await serve(request);
  } catch (error) {
    const { code, message } = asRefusal(error);
    reply = { error: code, message };
  }
  await new Promise<void>((resolve) => socket.end(JSON.stringify(reply), resolve));
}
