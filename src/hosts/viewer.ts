import { Refusal } from "../base/refusal.ts";
import { type Channel, dial } from "../protocol/channel.ts";
import { credentialsOf } from "../store/drafts.ts";
import type { OperationFolder } from "../store/layout.ts";
import { FromTerminal, type ToTerminal } from "./embedded/messages.ts";
import { ENTER_VIEW, LEAVE_VIEW, STEP_OUT_KEY } from "./host.ts";

/** Shows a worker's terminal in this one until the worker exits or, giving true, the person detaches. */
export async function viewTerminal(folder: OperationFolder, socket: string): Promise<boolean> {
  const { stdin, stdout } = process;
  let terminal: Channel<ToTerminal> | undefined;
  let hasDetached = false;
  const resize = (): void => terminal?.send({ type: "resize", columns: stdout.columns || 80, rows: stdout.rows || 24 });
  const detach = (): void => {
    hasDetached = true;
    terminal?.destroy();
  };
  const takeKeys = (keys: Buffer | string): void => {
    if (STEP_OUT_KEY.test(keys.toString())) detach();
    else terminal?.send({ type: "keys" }, Buffer.from(keys));
  };
  const join = (channel: Channel<ToTerminal>) => {
    terminal = channel;
    stdin.setRawMode(true).on("data", takeKeys).resume();
    process.once("SIGTERM", detach);
    stdout.on("resize", resize).write(ENTER_VIEW);
    resize();
    return (_message: FromTerminal, output: Buffer): void => {
      stdout.write(output);
    };
  };

  if (!(await dial(socket, credentialsOf(folder), FromTerminal, join))) {
    throw new Refusal("unavailable", "The worker's terminal does not answer. It may have just exited.");
  }
  process.off("SIGTERM", detach);
  stdout.off("resize", resize).write(LEAVE_VIEW);
  stdin.off("data", takeKeys).setRawMode(false).pause();
  return hasDetached;
}
