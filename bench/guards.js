import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { sha256 } from "../src/base/digest.ts";
import { DEFAULT_SETTINGS } from "../src/config/settings.ts";
import { installGuards } from "../src/guards/install.ts";
import { prose } from "./footprint.js";
import { figure, median, target } from "./measure.js";

const CALLS = 10_000;

/** The guards' hooks are called directly, because Pi's own work on a 1 MB result would drown them. */
export async function guards() {
  setFlagsFromString("--expose-gc");
  const collect = runInNewContext("gc");
  const hooks = [];
  const pi = { on: (event, hook) => hooks.push({ event, hook }), registerTool: () => undefined };
  installGuards(pi, { settings: DEFAULT_SETTINGS.guards });
  const body = Buffer.from(prose(1e6));
  const extraMs = [];
  const heapsMb = [];
  for (let number = 1; number <= CALLS; number++) {
    body.write(String(number));
    const content = [{ type: "text", text: body.toString() }];
    const args = { command: `cat file-${number}` };
    const call = {
      toolCallId: `call-${number}`,
      toolName: "bash",
      args,
      input: args,
      content,
      result: { content },
      isError: false,
    };
    const startMs = performance.now();
    for (const name of ["tool_execution_start", "tool_call", "tool_result", "tool_execution_end"]) {
      for (const { event, hook } of hooks) if (event === name) hook(call, {});
    }
    const hookedMs = performance.now();
    sha256(content[0].text);
    extraMs.push(hookedMs - startMs - (performance.now() - hookedMs));
    if (number !== CALLS / 5 && number !== CALLS) continue;
    collect();
    heapsMb.push(process.memoryUsage().heapUsed / 2 ** 20);
  }
  target("A tool call with a 1 MB result, beyond hashing it", median(extraMs), "ms", { most: 0.2 });
  figure(`Growth of the heap from call ${CALLS / 5} to ${CALLS}`, heapsMb[1] - heapsMb[0], "MB");
}
