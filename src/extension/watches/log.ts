import { closeSync, constants, existsSync, lstatSync, mkdirSync, openSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { createOnce, FILE_MODE, FOLDER_MODE, unlessMissing } from "../../base/files.ts";
import { shortId } from "../../base/ids.ts";
import { plainJson } from "../../base/plain.ts";
import { findRepository } from "../../git/locate.ts";
import type { Watch } from "./state.ts";

const MAX_BYTES = 2 ** 20;
const KEPT_FILES = 3;

/** A watch's log for people. Nothing reads it back, so failing to write it stops nothing. */
export class WatchLog {
  readonly #watch: Pick<Watch, "id" | "spec">;
  readonly #onFailure: (error: unknown) => void;
  #path: string | undefined;
  #hasFailed = false;

  constructor(watch: Pick<Watch, "id" | "spec">, onFailure: (error: unknown) => void) {
    this.#watch = watch;
    this.#onFailure = onFailure;
  }

  write(event: string, info: object = {}, debug: () => object = () => ({})): void {
    const { logLevel } = this.#watch.spec;
    if (logLevel === "off") return;
    try {
      this.#append(
        `${plainJson({ at: new Date().toISOString(), event, ...info, ...(logLevel === "debug" ? debug() : {}) })}\n`,
      );
    } catch (error) {
      this.#path = undefined;
      if (!this.#hasFailed) this.#onFailure(error);
      this.#hasFailed = true;
    }
  }

  #append(line: string): void {
    let size = this.#path && lstatSync(this.#path, { throwIfNoEntry: false })?.size;
    if (!this.#path || size === undefined) {
      this.#path = this.#prepare();
      size = lstatSync(this.#path, { throwIfNoEntry: false })?.size;
    }
    const path = this.#path;
    for (let number = KEPT_FILES; number > 0 && Number(size) + Buffer.byteLength(line) > MAX_BYTES; number--) {
      unlessMissing(() => renameSync(number === 1 ? path : `${path}.${number - 1}`, `${path}.${number}`));
    }
    const file = openSync(
      path,
      constants.O_WRONLY | constants.O_CREAT | constants.O_APPEND | constants.O_NOFOLLOW,
      FILE_MODE,
    );
    try {
      writeFileSync(file, line);
    } finally {
      closeSync(file);
    }
  }

  #prepare(): string {
    const path = logPathOf(this.#watch);
    const folder = dirname(path);
    mkdirSync(dirname(folder), { recursive: true });
    mkdirSync(folder, { recursive: true, mode: FOLDER_MODE });
    if (!existsSync(join(folder, ".gitignore"))) createOnce(join(folder, ".gitignore"), "*\n");
    return path;
  }
}

export function logPathOf({ id, spec }: Pick<Watch, "id" | "spec">): string {
  const name = spec.name.replace(/[^\p{L}\p{N}_-]+/gu, "-").replace(/^-|-$/g, "");
  const file = `${[...name].slice(0, 48).join("") || "watch"}-${shortId(id)}.jsonl`;
  return join(findRepository(spec.cwd ?? "."), ".pi", "logs", "monitor", file);
}
