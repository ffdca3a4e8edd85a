import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { until } from "../../src/process/stop.ts";
import { bash, sandbox } from "./test.js";

/** A sandbox whose repository has one commit with these files. */
export async function committed(files = { "a.txt": "a\n" }, options) {
  const box = await sandbox(options);
  for (const [path, content] of Object.entries(files)) box.write(path, content);
  box.git("add", "--all");
  box.git("commit", "--message", "first");
  return box;
}

/** Delegates a task whose worker takes these steps. A text that is not the last step is a shell command. */
export function delegate(box, pi, input, ...steps) {
  const scripted = steps.map((step, index) =>
    typeof step === "string" && index < steps.length - 1 ? bash(step) : step,
  );
  return pi.call("pions_delegate", { ...input, task: box.model.script(`task ${randomUUID()}`, ...scripted) });
}

/** A worktree's work, made by one shell command. */
export const change = (box, pi, command, input) => delegate(box, pi, { worktree: true, ...input }, command, "done");

export const act = (pi, action, { operationId }) => pi.call("pions_changes", { operationId, action });

/** Sends a follow-up whose worker takes these steps, and waits for it. */
export async function followUp(box, pi, { operationId }, ...steps) {
  const message = box.model.script(`more ${randomUUID()}`, ...steps);
  const sent = await pi.call("pions_send", { operationId, message });
  if (sent.isError) throw new Error(sent.all);
  return pi.call("pions_wait", { operationIds: [sent.operationId] });
}

export const isRemoved = (path) => until(() => !existsSync(path), 20_000, 20);

/** What the worker's last tool call gave it. */
export const lastResult = (box) => box.model.workerRequests.at(-1).results.at(-1);
