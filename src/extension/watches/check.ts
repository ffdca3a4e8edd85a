import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import * as v from "valibot";
import { parseJson } from "../../base/json.ts";
import { oneLine } from "../../base/plain.ts";
import { messageOf } from "../../base/refusal.ts";
import { maskOf, maskWithin } from "../../base/secrets.ts";
import { killGroup } from "../../base/signals.ts";
import { explainIssue } from "../../config/source.ts";
import { knownSecrets } from "../../pi/credentials.ts";
import { MARKER } from "../../process/descendants.ts";
import type { Reaper } from "../../process/reaper.ts";
import { stopDescendants } from "../../process/stop.ts";
import type { WatchSpec } from "./spec.ts";

const MAX_OUTPUT_BYTES = 64 * 1024;
const STOP_GRACE_MS = 500;
const MAX_DATA_BYTES = 8192;

const summary = v.pipe(v.string(), v.maxLength(500));
export const WatchEvent = v.strictObject({
  id: v.pipe(
    v.string(),
    v.minLength(1),
    v.maxLength(256),
    v.check((id) => !/\p{Cc}/u.test(id), "An event's id has a control character."),
  ),
  summary,
  data: v.optional(
    v.pipe(
      v.unknown(),
      v.check(
        (data) => Buffer.byteLength(JSON.stringify(data)) <= MAX_DATA_BYTES,
        "An event's data is larger than 8,192 bytes.",
      ),
    ),
  ),
});
export type WatchEvent = v.InferOutput<typeof WatchEvent>;

const Success = v.strictObject({
  state: v.literal("ok"),
  events: v.pipe(v.array(WatchEvent), v.maxLength(32)),
  cursor: v.nullish(v.pipe(v.string(), v.maxLength(4096))),
});
const Failure = v.strictObject({ state: v.literal("error"), summary });

export type CheckResult = v.InferOutput<typeof Success> | v.InferOutput<typeof Failure>;

const masked = (text: string): string => maskOf(knownSecrets())(text);
export const failure = (problem: string): CheckResult => ({ state: "error", summary: oneLine(problem, 500) });

/** What a check prints goes into the session and the log, so it is masked first. Only the cursor stays exact. */
export function parseOutput(stdout: string): CheckResult {
  const json = parseJson(stdout);
  if (json === undefined)
    return failure(`Its output is not one JSON object: ${masked(stdout).slice(0, 200) || "(nothing)"}`);
  const schema = v.is(v.object({ state: v.literal("error") }), json) ? Failure : Success;
  const hasText = !v.is(v.object({ events: v.strictTuple([]) }), json) || !v.is(Success, json);
  const parsed = v.safeParse(schema, hasText ? maskWithin(json, maskOf(knownSecrets())) : json);
  if (!parsed.success) return failure(`Its output breaks the protocol. ${explainIssue(schema, parsed.issues[0])}`);
  return v.is(Success, json) && parsed.output.state === "ok"
    ? { ...parsed.output, cursor: json.cursor }
    : parsed.output;
}

export function exitFailure(how: string, output: string): CheckResult {
  return failure(`It exited with ${how}. ${masked(output).slice(-300)}`);
}

/** Runs a check command once. What it leaves in its process group ends with it. */
export async function runCheck(
  spec: WatchSpec,
  input: { monitorId: string; cursor: string | null },
  signal: AbortSignal,
  reaper?: Reaper,
): Promise<CheckResult> {
  const mark = `check-${randomUUID()}`;
  const output = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
  const child = spawn(spec.command, spec.args, {
    cwd: spec.cwd,
    env: { ...process.env, [MARKER]: mark },
    detached: true,
  });
  if (child.pid && reaper) child.once("exit", reaper.guard(child.pid));
  let timer: NodeJS.Timeout | undefined;
  let onAbort = (): void => undefined;

  const cutShort = await new Promise<string | undefined>((resolve) => {
    let bytes = 0;
    for (const name of ["stdout", "stderr"] as const) {
      child[name]?.on("data", (chunk: Buffer) => {
        bytes += chunk.length;
        if (bytes > MAX_OUTPUT_BYTES) resolve("It printed more than 64 KiB.");
        else output[name].push(chunk);
      });
    }
    timer = setTimeout(() => resolve(`It took longer than ${spec.timeoutSeconds} s.`), spec.timeoutSeconds * 1000);
    onAbort = () => resolve("It was stopped.");
    signal.addEventListener("abort", onAbort);
    child
      .on("error", (error) => resolve(`It could not be run: ${messageOf(error)}`))
      .on("close", () => resolve(undefined));
    // The check leads a group of its own, whose id is safe to use until the moment after its leader was reaped.
    child.on("exit", () => killGroup(child.pid));
    // A check may ignore its input, and exit before it has been written.
    child.stdin?.on("error", () => child.stdin.destroy()).end(`${JSON.stringify(input)}\n`);
  });
  clearTimeout(timer);
  signal.removeEventListener("abort", onAbort);

  if (cutShort) {
    if (child.exitCode === null && child.signalCode === null) killGroup(child.pid);
    // What has left the group still has the mark.
    await stopDescendants(mark, [], STOP_GRACE_MS);
    child.stdout?.destroy();
    child.stderr?.destroy();
    return failure(cutShort);
  }
  const text = (chunks: Buffer[]): string => new TextDecoder().decode(Buffer.concat(chunks));
  if (child.exitCode === 0) return parseOutput(text(output.stdout));
  return exitFailure(child.signalCode ?? `status ${child.exitCode}`, text(output.stderr));
}
