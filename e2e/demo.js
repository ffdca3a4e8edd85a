// A real parent Pi delegates to a real worker TUI, in a private home that is removed afterwards.
import { call } from "./support/model.js";
import { Sandbox } from "./support/sandbox.js";

const box = await Sandbox.create();
try {
  console.log("Both Pi processes are real. Their model is a local script, not a language model.\n");
  box.write("notes.txt", "one\ntwo\nthree\n");
  const task = box.model.script(
    "Count the lines of notes.txt and write the number to count.txt.",
    call("bash", { command: "wc -l < notes.txt" }),
    ({ last }) => call("write", { path: "count.txt", content: last.trim() }),
    () => `notes.txt has ${box.read("count.txt")} lines.`,
  );
  const parent = box.pi();
  const { operationId, head, isError, all } = await parent.call("pions_delegate", { name: "count lines", task });
  await parent.quit();
  if (isError) throw new Error(all);

  const id = operationId.slice(0, 8);
  for (const args of [
    ["show", id],
    ["result", id],
    ["verify", id, "--head", head],
  ]) {
    const { code, stdout, stderr } = await box.cli(...args);
    console.log(`$ pions ${args.join(" ")}\n${(stdout + stderr).trimEnd()}\n`);
    if (code !== 0) process.exitCode = code;
  }
} finally {
  await box.dispose();
}
