import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { showFeedback } from "../src/guards/feedback.ts";
import { installGuards } from "../src/guards/install.ts";
import { FOLDER_VARIABLE } from "../src/hosts/environment.ts";
import { readLaunch } from "../src/hosts/launch-files.ts";
import { mayDelegate } from "../src/operation/configuration.ts";
import { Folder } from "../src/store/layout.ts";
import { installAsk } from "./ask.ts";
import { Assignment } from "./assignment.ts";
import { installDisplay } from "./display.ts";
import { installLeaving } from "./leaving.ts";
import { installLimits } from "./limits.ts";
import { trackOffspring } from "./offspring.ts";
import { installPeople } from "./people.ts";
import { installRequirements } from "./requirements.ts";
import { installRun } from "./run.ts";
import { runUnattended } from "./unattended.ts";

/** Node keeps this module across a `/reload`, while Pi runs the function below again. */
let kept: Assignment | undefined;

function takeAssignment(): Assignment {
  const path = process.env[FOLDER_VARIABLE];
  if (!path) throw new Error("This extension runs only inside a worker that Pions launched");
  delete process.env[FOLDER_VARIABLE];
  const folder = Folder.at(path);
  trackOffspring(folder);
  runUnattended();
  return new Assignment(folder, readLaunch(folder).config);
}

export default async function worker(pi: ExtensionAPI): Promise<void> {
  kept ??= takeAssignment();
  const assignment = kept;
  const { config, folder, tally } = assignment;
  const nesting = mayDelegate(config) ? (await import("./nesting.ts")).installNesting(pi, assignment) : undefined;
  const hasOpenWork = (): boolean => nesting?.hasOpenWork() === true;
  const mayContinue = (): boolean => !assignment.halt && !assignment.overLimit && !hasOpenWork();

  tally.observe(pi);
  const guards = installGuards(pi, {
    settings: config.guards,
    mayContinue,
    acted: (guard, action) => tally.guardActed(guard, action),
    continuesAnswer: () => assignment.answer.continueLast(),
    rested: () => advance(),
    giveUp(cause) {
      assignment.halt ??= cause;
      advance();
    },
  });
  const advance = installRun(pi, assignment, {
    onStart: ({ requirements }) => installRequirements(pi, assignment, requirements, mayContinue),
    isCompacting: guards.isBusy,
    hasOpenWork,
  });
  if (config.diligence) showFeedback(pi, folder.store, config.guards.feedback);
  installLimits(pi, assignment, hasOpenWork);
  installAsk(pi, assignment);
  installPeople(pi, assignment);
  installDisplay(pi, assignment);
  // A failed warm-up costs only the time that it would have saved.
  pi.on(
    "session_start",
    (_event, { model }) =>
      void assignment.events.once("standby", () =>
        Promise.allSettled([import("./warm-up.ts").then(({ warmUp }) => warmUp(model))]),
      ),
  );
  installLeaving(pi, assignment);
}
