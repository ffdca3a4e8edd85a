// What Pions assumes of Pi's wording and files, held against the Pi that is installed.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createBashTool, SessionManager } from "@earendil-works/pi-coding-agent";
import { expect, test } from "vitest";
import { exitCodeOf, TIMED_OUT } from "../src/pi/bash.ts";
import { NO_OUTPUT, TURN_HEADING } from "../src/pi/messages.ts";
import { moveSession } from "../src/pi/session-file.ts";
import { ROOT, sandbox } from "./support/test.js";

/** The result's text alone, as a tool that replaces `bash` would pass it on. */
async function textOfBash(input) {
  const running = createBashTool(ROOT).execute("call", input);
  return running.then(
    ({ content }) => content[0].text,
    ({ message }) => message,
  );
}

test("Pi's bash words an exit status, a timeout and silence as Pions expects", async () => {
  const failed = await textOfBash({ command: "exit 7" });
  expect(exitCodeOf({ content: [{ type: "text", text: failed }] }, true)).toBe(7);
  expect(await textOfBash({ command: "sleep 30", timeout: 0.1 })).toMatch(TIMED_OUT);
  expect(await textOfBash({ command: "true" })).toBe(NO_OUTPUT);
});

test("Pi joins the parts of a split turn's summary as Pions expects", () => {
  const path = join(ROOT, "node_modules/@earendil-works/pi-coding-agent/dist/core/compaction/compaction.js");
  expect(readFileSync(path, "utf8")).toContain(JSON.stringify(TURN_HEADING).slice(1, -1));
});

test("Pi reads back a session that Pions has marked as closed and moved to another folder", async () => {
  const box = await sandbox();
  const pi = box.pi();
  const { operationId } = await pi.call("pions_delegate", { name: "count", task: "t" });
  await pi.call("pions_close", { operationId });
  moveSession(box.store.session(operationId), box.home);
  const session = SessionManager.open(box.store.session(operationId));
  expect(session.getSessionName()).toBe("count [completed]");
  expect(session.getCwd()).toBe(box.home);
  expect(session.buildSessionContext().messages.at(-1).content[0].text).toBe("answer: t");
});
