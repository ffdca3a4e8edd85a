import { resolve } from "node:path";
import {
  type ExtensionAPI,
  type ExtensionContext,
  getAgentDir,
  type LoadExtensionsResult,
} from "@earendil-works/pi-coding-agent";
import * as v from "valibot";
import { parseAs } from "../base/json.ts";
import type { Pins } from "../store/launch-files.ts";
import { isPiItself, ownArguments } from "./command.ts";
import { onExtensionsLoaded } from "./internals.ts";
import { pinFiles } from "./pins.ts";

/** Where a program that embeds Pi names its workers' extensions, as a JSON array of paths. */
export const SDK_VARIABLE = "PIONS_WORKER_EXTENSIONS";

export interface LoadedExtension {
  readonly path: string;
  /** How Pi's settings name its package, and the package's folder. */
  readonly source?: string;
  readonly packageFolder?: string;
}

export type FlagValues = Readonly<Record<string, string | boolean>>;

/** What a Pi had loaded when its session began, and so what its workers get. */
export interface PiSetup {
  /** Without Pions. Undefined where Pions cannot know all that protects this Pi. */
  readonly extensions: readonly LoadedExtension[] | undefined;
  readonly piFlags: readonly string[];
  readonly extensionFlags: FlagValues;
  readonly pins: Pins;
}

/** Pi keeps extensions' code across a change of session, and reads it again only at a reload. */
let loadedAtMs = Date.now();

function inheritedFlags(): string[] {
  const { noContextFiles, noSkills, noPromptTemplates, noThemes, skills = [] } = ownArguments();
  const switches = [
    noContextFiles && "--no-context-files",
    noSkills && "--no-skills",
    noPromptTemplates && "--no-prompt-templates",
    noThemes && "--no-themes",
  ];
  return [
    ...switches.filter((flag) => typeof flag === "string"),
    ...skills.flatMap((path) => ["--skill", resolve(path)]),
  ];
}

function namedByProgram(): LoadedExtension[] | undefined {
  const paths = parseAs(v.array(v.string()), process.env[SDK_VARIABLE]);
  return paths?.map((path) => ({ path: path.startsWith("builtin:") ? path : resolve(path) }));
}

const IDLE_COPY = "pions-idle-copy";

/** For a second copy of Pions in one Pi, which installs nothing. Workers must not inherit it. */
export function markAsIdleCopy(pi: ExtensionAPI): void {
  pi.registerMessageRenderer(IDLE_COPY, () => undefined);
}

/** Call this while the extension loads, and the function that it gives at `session_start`. */
export function observeSetup(
  pi: ExtensionAPI,
  onLoaded?: (others: LoadExtensionsResult["extensions"]) => void,
): (reason: string, ctx: ExtensionContext) => PiSetup {
  let others: LoadExtensionsResult["extensions"] | undefined;
  let flagValues: ReadonlyMap<string, string | boolean> = new Map();
  onExtensionsLoaded(pi, ({ extensions, runtime }, own) => {
    others = extensions.filter((extension) => extension !== own && !extension.messageRenderers.has(IDLE_COPY));
    flagValues = runtime.flagValues;
    onLoaded?.(others);
  });

  return (reason, ctx) => {
    if (reason === "reload" || !isPiItself()) loadedAtMs = Date.now();
    const seen = others?.map(({ resolvedPath, sourceInfo }) =>
      sourceInfo.origin === "package"
        ? { path: resolvedPath, source: sourceInfo.source, packageFolder: sourceInfo.baseDir }
        : { path: resolvedPath },
    );
    const { unknownFlags } = ownArguments();
    return {
      // A program may guard its Pi in ways that are no extension, and have extensions that are no file.
      extensions: isPiItself() ? seen : namedByProgram(),
      piFlags: inheritedFlags(),
      extensionFlags: Object.fromEntries([...flagValues].filter(([name]) => unknownFlags.has(name))),
      pins: pinFiles(loadedAtMs, getAgentDir(), ctx.isProjectTrusted() ? ctx.cwd : undefined),
    };
  };
}
