/** Gets Pi past the two places where it counts on a person with a shell. Once for the process. */
export function runUnattended(): void {
  // After a deprecation warning, Pi waits for any key before it starts, and waits with `once`.
  const pressKey = (event: string): void => {
    if (event !== "data") return;
    process.stdin.off("newListener", pressKey);
    queueMicrotask(
      () =>
        process.stdin.rawListeners("data").some((listener) => "listener" in listener) &&
        process.stdin.emit("data", Buffer.alloc(0)),
    );
  };
  process.stdin.on("newListener", pressKey);

  // Ctrl+Z takes the TUI down until a SIGCONT, and no shell is there to send one.
  process.on("SIGTSTP", () => process.kill(process.pid, "SIGCONT"));
}
