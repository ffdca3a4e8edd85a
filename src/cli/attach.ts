import { currentEnvironment } from "../base/environment.ts";
import { shortId } from "../base/ids.ts";
import { Refusal } from "../base/refusal.ts";
import { observe } from "../client/observe.ts";
import { hostOf, workspaceOf } from "../hosts/hosts.ts";
import { viewTerminal } from "../hosts/viewer.ts";
import { locateAndRecover } from "./find.ts";
import { type Options, print } from "./output.ts";

export async function attach(given: string, options: Options): Promise<void> {
  const folder = await locateAndRecover(given);
  const id = shortId(folder.id);
  const { operation } = await observe(
    folder,
    (snapshot) => snapshot.operation.worker !== undefined || snapshot.operation.state === "queued",
  );
  const say = (outcome: string, text: string): void =>
    print(
      options,
      () => ({ operationId: folder.id, outcome }),
      () => [text],
    );

  const placement = operation.worker?.placement;
  if (await workspaceOf(folder)?.stepIn(currentEnvironment()))
    return say("focused", `The workspace of ${id} has the focus.`);
  const socket = placement && !operation.end ? hostOf(placement).viewerSocket(placement) : undefined;
  if (!socket) {
    const problem = `Operation ${folder.id} is ${operation.state} and has no terminal.`;
    throw new Refusal("unavailable", `${problem} \`pions show ${id}\` gives its record.`);
  }
  if (!process.stdin.isTTY || !process.stdout.isTTY) throw new Refusal("invalid_input", "Attaching needs a terminal.");
  process.stderr.write("Attaching. Press Ctrl+\\ to detach.\n");
  if (await viewTerminal(folder, socket)) say("detached", `Detached. ${id} carries on.`);
  else say("exited", `The worker of ${id} has exited.`);
}
