import { logFailure } from "../../base/diagnostics.ts";
import { type Channel, serve } from "../../protocol/channel.ts";
import { credentialsOf } from "../../store/drafts.ts";
import type { OperationFolder } from "../../store/layout.ts";
import { type FromTerminal, ToTerminal } from "./messages.ts";
import type { Pty } from "./pty.ts";

/** Lets any number of people watch the pty and type into it. The one who resized last sets its size. */
export function serveViewers(folder: OperationFolder, socket: string, pty: Pty): { close(): void } {
  const join = (viewer: Channel<FromTerminal>): void => {
    const write = (output: string): void => viewer.send({ type: "output" }, Buffer.from(output));
    const stopShowing = pty.showTo({ write, unsentBytes: viewer.unsentBytes });
    void viewer.closed.then(stopShowing);
  };

  const close = serve<ToTerminal, FromTerminal>(
    socket,
    credentialsOf(folder),
    ToTerminal,
    (viewer) => {
      let hasJoined = false;
      return (message, payload) => {
        if (message.type === "keys") return pty.type(payload);
        pty.resize(message.columns, message.rows);
        if (!hasJoined) join(viewer);
        hasJoined = true;
      };
    },
    // The worker does not need viewers, and `pions attach` says that it cannot connect.
    (error) => logFailure("listen for a worker's viewers", error),
  );
  return { close };
}
