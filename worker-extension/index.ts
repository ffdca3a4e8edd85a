import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { orLog } from "../src/base/diagnostics.ts";
import { guardsFrom } from "../src/config/guard-settings.ts";
import { showFeedback } from "../src/guards/feedback.ts";
import { installGuards } from "../src/guards/install.ts";
import { FOLDER_VARIABLE } from "../src/hosts/environment.ts";
import { mayDelegate } from "../src/operation/configuration.ts";
import { MCP_EXTENSION } from "../src/pi/arguments.ts";
import { installMcp } from "../src/pi/mcp.ts";
import { readLaunch } from "../src/store/launch-files.ts";
import { OperationFolder } from "../src/store/layout.ts";
import { installAsk } from "./ask.ts";
import { Assignment } from "./assignment.ts";
import { installCallRecord } from "./calls.ts";
import { mayContinue } from "./core/state.ts";
import { installDialogs } from "./dialogs.ts";
import { installDisplay } from "./display.ts";
import { Inheritance } from "./inheritance.ts";
import { installLeaving } from "./leaving.ts";
import { installTimeLimit } from "./limits.ts";
import { installMasking } from "./masking.ts";
import { installModelWatch, installPeople } from "./people.ts";
import { installProof } from "./proof/install.ts";
import { installRefit } from "./refit.ts";
import { installRequirements } from "./requirements.ts";
import { installRun } from "./run.ts";
import { installSeenFiles } from "./seen-files.ts";
import { installSharedFolder } from "./shared-folder.ts";
import { runUnattended } from "./unattended.ts";

interface Worker {
  readonly assignment: Assignment;
  readonly inheritance: Inheritance;
}

/** Node keeps this module across a `/reload`, while Pi runs the function below again. */
let kept: Worker | undefined;

function becomeWorker(): Worker {
  const path = process.env[FOLDER_VARIABLE];
  if (!path) throw new Error("This extension runs only inside a worker that Pions launched");
  delete process.env[FOLDER_VARIABLE];
  const folder = OperationFolder.at(path);
  const { config, pins } = readLaunch(folder);
  runUnattended();
  const assignment = new Assignment(folder, config);
  return { assignment, inheritance: new Inheritance(assignment, pins) };
}

/** Pi loads this before the inherited extensions, a marker before each of those, and `last` after them. */
export default function first(pi: ExtensionAPI): void {
  kept ??= becomeWorker();
  const worker = kept;
  worker.inheritance.installFirst(pi);
  installRefit(pi, worker.assignment);
  installModelWatch(pi, worker.assignment);
  installDialogs(pi, worker.assignment);
  Reflect.set(globalThis, Symbol.for("pions.worker"), {
    marker: (api: ExtensionAPI, index: number) => worker.inheritance.installMarker(api, index),
    last: (api: ExtensionAPI) => last(api, worker),
  });
}

async function last(pi: ExtensionAPI, { assignment, inheritance }: Worker): Promise<void> {
  const { config, folder, collector } = assignment;
  inheritance.installLast(pi);
  if (config.extensions.includes(MCP_EXTENSION)) await installMcp(pi, inheritance.pins, config.offeredTools);
  const nesting = mayDelegate(config)
    ? (await import("./nesting.ts")).installNesting(pi, assignment, inheritance.setup)
    : undefined;
  const hasOpenWork = (): boolean => nesting?.hasOpenWork() === true;
  const mayGuardsContinue = (): boolean =>
    mayContinue(assignment.state) && !hasOpenWork() && !assignment.proof.hasEndedRun;
  const settings = guardsFrom(config.guards);

  installMasking(pi, assignment);
  collector.observe(pi, () => assignment.proof.isChecking);
  const guards = installGuards(pi, {
    settings,
    mayContinue: mayGuardsContinue,
    acted: (guard, action) => collector.guardActed(guard, action),
    shows: (activity) => collector.setActivity(activity),
    continuesAnswer: () => assignment.answer.continueLast(),
    rested: () => assignment.dispatch({ type: "look" }),
    giveUp: (cause) => assignment.dispatch({ type: "halt", cause }),
  });
  // What the worker says to a person is no answer to hold against its requirements.
  const mayRemind = (): boolean => mayGuardsContinue() && !assignment.state.isConversing;
  const beforeTask = config.offLimits && (await import("./worktree/install.ts")).installWorktree(pi, assignment);
  installRun(pi, assignment, {
    beforeTask,
    prepare(start) {
      const reminders = installRequirements(pi, assignment, start.requirements, settings.requirements, mayRemind);
      installProof(pi, assignment, start, reminders, mayRemind);
    },
    willRunAgain: () => guards.isBusy() || hasOpenWork(),
  });
  if (config.diligence) showFeedback(pi, folder.store, settings.feedback);
  installTimeLimit(pi, assignment);
  installAsk(pi, assignment);
  installSeenFiles(pi, assignment);
  installCallRecord(pi, assignment);
  if (!config.worktree) installSharedFolder(pi, assignment);
  installPeople(pi, assignment);
  installDisplay(pi, assignment);
  pi.on("session_start", (_event, { model }) => {
    assignment.events.once("standby", async () =>
      orLog("warm a worker up", (await import("./warm-up.ts")).warmUp(model)),
    );
  });
  installLeaving(pi, assignment);
}
