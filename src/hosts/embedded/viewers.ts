import { type Channel, serve } from "../../protocol/channel.ts";
import { credentialsOf } from "../../store/drafts.ts";
import type { OperationFolder } from "../../store/layout.ts";
import { type FromTerminal, ToTerminal } from "./messages.ts";
import type { Pty } from "./pty.ts";

/** Lets any number of people watch the pty and type into it. The one who resized last sets its size. */
export function serveViewers(folder: OperationFolder, socket: string, pty: Pty): { close(): void } {
  const viewers = new Set<Channel<FromTerminal>>();
  pty.onOutput((output) => {
    for (const viewer of viewers) viewer.send({ type: "output" }, Buffer.from(output));
  });

  const join = async (viewer: Channel<FromTerminal>): Promise<void> => {
    viewer.send({ type: "output" }, Buffer.from(await pty.screen.snapshot()));
    viewers.add(viewer);
    // Pi redraws everything on this signal, which covers what it drew while the snapshot was taken.
    pty.signal("SIGWINCH");
    await viewer.closed;
    viewers.delete(viewer);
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
        if (!hasJoined) void join(viewer);
        hasJoined = true;
      };
    },
    // The worker does not need viewers, and `pions attach` says that it cannot connect.
    () => viewers.clear(),
  );
  return { close };
}
