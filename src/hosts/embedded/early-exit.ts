import type { ChildProcess } from "node:child_process";
import { existsSync } from "node:fs";
import { constants } from "node:os";
import { writePrivate } from "../../base/files.ts";
import { SIGNALLED_STATUS } from "../../base/signals.ts";
import { readPlacement, writeExitStatus } from "../../store/launch-files.ts";
import type { OperationFolder } from "../../store/layout.ts";

const CRASHES: readonly NodeJS.Signals[] = ["SIGSEGV", "SIGBUS", "SIGILL", "SIGABRT"];
const CRASH_ADVICE =
  " That is how node-pty crashes on a Linux with musl, such as Alpine, as it is built for glibc. Herdr does not need it.";

function noteSignal(folder: OperationFolder, signal: NodeJS.Signals): void {
  const advice = CRASHES.includes(signal) ? CRASH_ADVICE : "";
  writePrivate(folder.file("launcher-errors"), `The terminal's launcher was killed by ${signal}.${advice}\n`, "a");
  writeExitStatus(folder, SIGNALLED_STATUS + constants.signals[signal]);
}

/** Records the end of a launcher that placed no worker, so that nobody waits for one. */
export async function noteEarlyExit(folder: OperationFolder, launcher: ChildProcess): Promise<void> {
  await new Promise((resolve) => launcher.once("exit", resolve));
  const isDiscarded = !existsSync(folder.path);
  if (isDiscarded || readPlacement(folder)) return;
  if (launcher.signalCode) noteSignal(folder, launcher.signalCode);
  else if (launcher.exitCode) writeExitStatus(folder, launcher.exitCode);
}
