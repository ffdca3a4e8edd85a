import { shortId } from "../base/ids.ts";
import { Refusal } from "../base/refusal.ts";
import { observe } from "../client/observe.ts";
import { FromTerminal, type ToTerminal } from "../hosts/embedded/messages.ts";
import { focusPane } from "../hosts/herdr/pane.ts";
import { RESET_MODES } from "../hosts/hosts.ts";
import { type Channel, dial } from "../protocol/channel.ts";
import { credentialsOf } from "../store/drafts.ts";
import type { OperationFolder } from "../store/layout.ts";
import { locateAndRecover } from "./find.ts";
import { type Options, print } from "./output.ts";

/** Ctrl+\ as a plain terminal sends it, and in the two key protocols that Pi turns on. */
const DETACH_KEY = /\x1c|\x1b\[92[\d:]*;(5|69|133|197)(:1)?u|\x1b\[27;5;92~/;

export async function attach(id: string, options: Options): Promise<void> {
  const folder = await locateAndRecover(id);
  const { operation } = await observe(
    folder,
    (snapshot) => snapshot.operation.worker !== undefined || snapshot.operation.state === "queued",
  );
  const placement = operation.worker?.placement;
  const report = (outcome: string, text: string): void =>
    print(
      options,
      () => ({ operationId: folder.id, outcome }),
      () => [text],
    );
  if (await focusPane(placement)) return report("focused", `Herdr now shows the workspace of ${shortId(folder.id)}.`);
  if (operation.end || placement?.terminal.host !== "embedded") {
    throw new Refusal(
      "unavailable",
      `Operation ${folder.id} is ${operation.state} and has no terminal. \`pions show ${shortId(folder.id)}\` gives its record.`,
    );
  }
  if (!process.stdin.isTTY || !process.stdout.isTTY) throw new Refusal("invalid_input", "Attaching needs a terminal.");
  const detached = await view(folder, placement.terminal.socket);
  report(
    detached ? "detached" : "exited",
    detached ? `Detached. ${shortId(folder.id)} carries on.` : `The worker of ${shortId(folder.id)} has exited.`,
  );
}

/** Shows the worker's terminal until it exits or, giving true, the person detaches. */
async function view(folder: OperationFolder, socket: string): Promise<boolean> {
  const { stdin, stdout } = process;
  let detached = false;
  const join = (terminal: Channel<ToTerminal>) => {
    const resize = (): void =>
      terminal.send({ type: "resize", columns: stdout.columns || 80, rows: stdout.rows || 24 });
    const detach = (): void => {
      detached = true;
      terminal.destroy();
    };
    stdin
      .setRawMode(true)
      .on("data", (keys: Buffer) =>
        DETACH_KEY.test(keys.toString()) ? detach() : terminal.send({ type: "keys" }, keys),
      );
    process.once("SIGTERM", detach);
    stdout.on("resize", resize).write("\x1b[?1049h\x1b[H\x1b[2J");
    resize();
    return (_message: FromTerminal, output: Buffer): void => void stdout.write(output);
  };
  process.stderr.write("Attaching. Press Ctrl+\\ to detach.\n");
  if (!(await dial(socket, credentialsOf(folder), FromTerminal, join)))
    throw new Refusal("unavailable", "The worker's terminal does not answer. It may have just exited.");
  stdout.write(`${RESET_MODES}\x1b[?1049l`);
  stdin.setRawMode(false).destroy();
  return detached;
}
