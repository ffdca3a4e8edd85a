import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { emptySubmodules } from "../../src/git/worktree/submodules.ts";
import { isolationOf } from "../../src/operation/configuration.ts";
import { readIfRequested } from "../../src/store/read.ts";
import type { Assignment } from "../assignment.ts";
import type { RunHooks } from "../run.ts";
import { newsOfFiles, whereabouts } from "./briefing.ts";
import { installContainment } from "./containment.ts";
import { Preparation } from "./preparation.ts";

/** It outlives a `/reload`, as this module does. */
let preparation: Preparation | undefined;

/** For a worker in a worktree, its own or its parent's. Gives what must be done before the task. */
export function installWorktree(pi: ExtensionAPI, assignment: Assignment): RunHooks["beforeTask"] {
  const { config, folder } = assignment;
  installContainment(pi, assignment, config.offLimits ?? []);
  const isolation = isolationOf(config);
  if (!isolation) return undefined;
  preparation ??= new Preparation(isolation, assignment);
  const prepared = preparation;

  pi.on("before_agent_start", async ({ systemPromptOptions }) => {
    const empty = await emptySubmodules({ cwd: isolation.path });
    systemPromptOptions.sections.worktree = whereabouts(isolation, prepared.report, empty);
  });
  pi.on("tool_call", async () => {
    const cause = await prepared.copied;
    if (!cause) return undefined;
    assignment.dispatch({ type: "halt", cause });
    return { block: true, reason: cause.message };
  });
  return async (ctx) => {
    const cause = await prepared.finish(pi, ctx, assignment);
    const isFollowUp = readIfRequested(folder)?.operation.request.follows !== undefined;
    const news = cause ? undefined : newsOfFiles(folder, isolation, isFollowUp);
    if (news) pi.sendMessage(news, { deliverAs: "nextTurn" });
    return cause;
  };
}
