import { connect } from "node:net";
import { homedir } from "node:os";
import { join } from "node:path";
import * as v from "valibot";
import type { Environment } from "../../base/environment.ts";
import { parseAs } from "../../base/json.ts";
import { codeOf } from "../../base/refusal.ts";

/** Herdr itself never gives up on a request. */
const TIMEOUT_MS = 10_000;
const Failure = v.object({ error: v.object({ code: v.string(), message: v.string() }) });
export const Anything = v.object({});

/** Herdr's own rule for the name of a session. */
const SESSION_NAME = /^(?!\.\.?$)[\w.-]{1,64}$/;

/** The socket that the `herdr` command would use in this environment. */
export function herdrSocket(environment: Environment): string {
  const { HERDR_SOCKET_PATH, HERDR_SESSION: session = "default", XDG_CONFIG_HOME } = environment;
  if (HERDR_SOCKET_PATH) return HERDR_SOCKET_PATH;
  const config = join(XDG_CONFIG_HOME || join(homedir(), ".config"), "herdr");
  const isNamed = session !== "default" && SESSION_NAME.test(session);
  return join(isNamed ? join(config, "sessions", session) : config, "herdr.sock");
}

/** One request on a connection of its own. Fields that `schema` does not name are ignored. */
export async function callHerdr<Result>(
  socketPath: string,
  method: string,
  params: object,
  schema: v.GenericSchema<unknown, Result>,
): Promise<Result> {
  const request = `${JSON.stringify({ id: "pions", method, params })}\n`;
  const reply = await new Promise<string>((resolve, reject) => {
    let received = "";
    const socket = connect(socketPath).setEncoding("utf8");
    socket.setTimeout(TIMEOUT_MS, () => socket.destroy(new Error("no reply")));
    socket.on("data", (text: string) => {
      received += text;
      if (text.includes("\n")) socket.destroy();
    });
    socket.on("error", (error) =>
      reject(new Error(`Herdr did not answer at ${socketPath} (${codeOf(error) ?? error.message})`)),
    );
    socket.on("close", () => resolve(received));
    socket.write(request);
  });
  const success = parseAs(v.object({ result: schema }), reply);
  if (success) return success.result;
  const error = parseAs(Failure, reply)?.error;
  throw new Error(`Herdr refused ${method}: ${error ? `${error.message} (${error.code})` : "its reply made no sense"}`);
}

/** Earlier versions move the focus when a workspace closes. */
const MINIMUM_VERSION = "0.8.0";

export async function checkHerdr(socketPath: string): Promise<string> {
  const { version } = await callHerdr(socketPath, "ping", {}, v.object({ version: v.string() }));
  const order = (text: string): number =>
    text.split(".", 2).reduce((sum, part) => sum * 1000 + Number.parseInt(part, 10), 0);
  if (order(version) < order(MINIMUM_VERSION))
    throw new Error(`Pions needs Herdr ${MINIMUM_VERSION} or later, and this is ${version}`);
  return version;
}
