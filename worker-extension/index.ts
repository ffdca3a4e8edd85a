import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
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
import { installDialogs } from "./dialogs.ts";
import { installDisplay } from "./display.ts";
import { Inheritance } from "./inheritance.ts";
import { installLeaving } from "./leaving.ts";
import { installLimits } from "./limits.ts";
import { installMasking } from "./masking.ts";
import { installPeople } from "./people.ts";
import { installRequirements } from "./requirements.ts";
import { installRun } from "./run.ts";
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
  installDialogs(pi, worker.assignment);
  Reflect.set(globalThis, Symbol.for("pions.worker"), {
    marker: (api: ExtensionAPI, index: number) => worker.inheritance.installMarker(api, index),
    last: (api: ExtensionAPI) => last(api, worker),
  });
}

async function last(pi: ExtensionAPI, { assignment, inheritance }: Worker): Promise<void> {
  const { config, folder, tally } = assignment;
  inheritance.installLast(pi);
  if (config.extensions.includes(MCP_EXTENSION)) await installMcp(pi, inheritance.pins, config.offeredTools);
  const nesting = mayDelegate(config)
    ? (await import("./nesting.ts")).installNesting(pi, assignment, inheritance.setup)
    : undefined;
  const hasOpenWork = (): boolean => nesting?.hasOpenWork() === true;
  const mayContinue = (): boolean => !assignment.halt && !assignment.overLimit && !hasOpenWork();
  const settings = guardsFrom(config.guards);

  installMasking(pi, assignment);
  tally.observe(pi);
  const guards = installGuards(pi, {
    settings,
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
    onStart: ({ requirements }) =>
      installRequirements(pi, assignment, requirements, settings.requirements, mayContinue),
    isCompacting: guards.isBusy,
    hasOpenWork,
  });
  if (config.diligence) showFeedback(pi, folder.store, settings.feedback);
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
