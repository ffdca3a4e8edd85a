import type { IPty } from "node-pty";
import { type Channel, serve } from "../../protocol/channel.ts";
import { credentialsOf } from "../../store/drafts.ts";
import type { OperationFolder } from "../../store/layout.ts";
import { type FromTerminal, ToTerminal } from "./messages.ts";
import type { Screen } from "./screen.ts";

/** Lets any number of people watch the pty and type into it. The one who resized last sets its size. */
export function serveViewers(folder: OperationFolder, socket: string, pty: IPty, screen: Screen): { close(): void } {
  const viewers = new Set<Channel<FromTerminal>>();
  pty.onData((output) => {
    for (const viewer of viewers) viewer.send({ type: "output" }, Buffer.from(output));
  });

  const join = async (viewer: Channel<FromTerminal>): Promise<void> => {
    viewer.send({ type: "output" }, Buffer.from(await screen.snapshot()));
    viewers.add(viewer);
    // Pi redraws everything on this signal, which covers what it drew while the snapshot was taken.
    pty.kill("SIGWINCH");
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
        if (message.type === "keys") return pty.write(payload);
        screen.resize(message.columns, message.rows);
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
