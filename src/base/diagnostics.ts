// Where an error goes when work must carry on without it and nobody is there to tell. `pions doctor` quotes the log.
import { existsSync, mkdirSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";
import { FOLDER_MODE, readIfPresent, writePrivate } from "./files.ts";
import { oneLine } from "./plain.ts";
import { messageOf } from "./refusal.ts";
import { maskOf, secretsInEnvironment } from "./secrets.ts";
import { storeRoot } from "./store-root.ts";

/** One older file is kept beside the current one. */
const MAX_LOG_BYTES = 32 * 1024;
const MAX_LINE_CHARS = 500;

const logPath = (): string => join(storeRoot(), "diagnostics.log");

/** `what` says what could not be done, as in "close a workspace". It never throws. */
export function logFailure(what: string, error: unknown): void {
  const cause = oneLine(maskOf(secretsInEnvironment(process.env))(messageOf(error)), MAX_LINE_CHARS);
  const line = `${new Date().toISOString()} pid ${process.pid} could not ${what}: ${cause}\n`;
  try {
    const path = logPath();
    mkdirSync(storeRoot(), { recursive: true, mode: FOLDER_MODE });
    if (existsSync(path) && statSync(path).size > MAX_LOG_BYTES) renameSync(path, `${path}.1`);
    writePrivate(path, line, "a");
  } catch {
    // The disk is full or the store is gone, and there is no further place to say so.
  }
}

/** The outcome of work that may fail, or undefined once its failure is in the log. */
export async function orLog<Value>(what: string, work: Promise<Value>): Promise<Value | undefined> {
  try {
    return await work;
  } catch (error) {
    logFailure(what, error);
    return undefined;
  }
}

/** For a program with no terminal of its own, whose crash nobody would see. */
export function logCrashes(program: string): void {
  process.on("uncaughtExceptionMonitor", (error) => logFailure(`keep the ${program} running`, error));
}

/** Oldest first. */
export function failuresSince(sinceMs: number): string[] {
  const text = [`${logPath()}.1`, logPath()].map((path) => readIfPresent(path) ?? "").join("");
  return text.split("\n").filter((line) => Date.parse(line.slice(0, line.indexOf(" "))) >= sinceMs);
}
