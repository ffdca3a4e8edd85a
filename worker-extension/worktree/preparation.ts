import { existsSync } from "node:fs";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { messageOf } from "../../src/base/refusal.ts";
import {
  type CopyReport,
  copyIgnored,
  noteSetupOutputs,
  replaceDependencies,
  switchFiles,
} from "../../src/git/index.ts";
import type { Isolation } from "../../src/operation/configuration.ts";
import { type Cause, causeOf } from "../../src/operation/events.ts";
import type { Assignment } from "../assignment.ts";
import { runSetup } from "./setup.ts";

function otherPackages({ packagesFrom }: Isolation): string | undefined {
  return packagesFrom !== undefined && existsSync(packagesFrom) ? packagesFrom : undefined;
}

/** Gets a worktree ready. The copying begins at once, while the caller's model may still be writing the task. */
export class Preparation {
  readonly isolation: Isolation;
  /** Gives the cause if the copy has failed. */
  readonly copied: Promise<Cause | undefined>;
  /** Known before the task is given, and so before the copy has ended. */
  report: CopyReport | undefined;
  readonly #listed = Promise.withResolvers<void>();

  constructor(isolation: Isolation, assignment: Assignment) {
    // A worker that answers without a tool may be done before the copy is. A follow-up copies the rest.
    const stopper = new AbortController();
    assignment.events.on("change", () => {
      if (assignment.state.phase === "settled" || assignment.state.exit) stopper.abort();
    });
    this.isolation = isolation;
    const takeReport = (report: CopyReport): void => {
      this.report = report;
      this.#listed.resolve();
    };
    // A setup must run nothing that a worker wrote, so then another worker's packages come after it.
    const cwd = assignment.config.setup ? isolation.checkout : (otherPackages(isolation) ?? isolation.checkout);
    this.copied = copyIgnored({ cwd, signal: stopper.signal }, isolation.path, takeReport).then(
      () => undefined,
      (error) => causeOf("launch_failed", `The worktree's dependencies could not be copied: ${messageOf(error)}`),
    );
  }

  /** Does what must come before the model is asked. Gives the cause if that fails. */
  async finish(pi: ExtensionAPI, ctx: ExtensionContext, assignment: Assignment): Promise<Cause | undefined> {
    const { path, isNew, found, given } = this.isolation;
    const worktree = { cwd: path };
    const setup = isNew ? assignment.config.setup : undefined;
    if (setup) assignment.note({ type: "preparing", command: assignment.mask(setup) });
    const copyFailure = await (setup ? this.copied : Promise.race([this.copied, this.#listed.promise]));
    if (copyFailure) return copyFailure;
    if (setup) {
      const setupFailure = await runSetup(pi, ctx, assignment, setup, path);
      if (setupFailure) return setupFailure;
      const packages = otherPackages(this.isolation);
      if (packages) await replaceDependencies({ cwd: packages }, path);
      await noteSetupOutputs(worktree, found);
    }
    await switchFiles(worktree, found, given);
    assignment.note({ type: "prepared" });
    return undefined;
  }
}
