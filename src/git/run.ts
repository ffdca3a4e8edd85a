import { type Output, runProgram } from "./program.ts";

/** Where git runs. Only `checkCheckout` takes a `cwd` below the top of a checkout or a worktree. */
export interface Place {
  readonly cwd: string;
  /** This process's own, unless given. */
  readonly env?: NodeJS.ProcessEnv;
  readonly signal?: AbortSignal;
  /** A private index to use in place of the real one. */
  readonly index?: string;
  /** A folder to write objects to, so that the repository gets none. It must list the real one as an alternate. */
  readonly objects?: string;
}

interface Call {
  readonly input?: string | Uint8Array;
  readonly answers?: readonly number[];
  readonly config?: readonly string[];
}

const CONFIG = [
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  "core.safecrlf=false",
  "core.ignoreStat=false",
  "core.splitIndex=false",
  "index.sparse=false",
  "sparse.expectFilesOutsideOfPatterns=false",
  "submodule.recurse=false",
  "commit.gpgSign=false",
  "log.showSignature=false",
  "gc.auto=0",
];

/** Pi may be running inside a hook, where these name the hook's repository, or change what a command means. */
const DROPPED_VARIABLES = new Set([
  "GIT_DIR",
  "GIT_COMMON_DIR",
  "GIT_WORK_TREE",
  "GIT_IMPLICIT_WORK_TREE",
  "GIT_INDEX_FILE",
  "GIT_OBJECT_DIRECTORY",
  "GIT_ALTERNATE_OBJECT_DIRECTORIES",
  "GIT_QUARANTINE_PATH",
  "GIT_NAMESPACE",
  "GIT_PREFIX",
  "GIT_GRAFT_FILE",
  "GIT_SHALLOW_FILE",
  "GIT_CONFIG",
  "GIT_DIFF_OPTS",
  "GIT_REFLOG_ACTION",
  "GIT_AUTHOR_DATE",
  "GIT_COMMITTER_DATE",
  "GIT_GLOB_PATHSPECS",
  "GIT_NOGLOB_PATHSPECS",
  "GIT_ICASE_PATHSPECS",
]);

const VARIABLES = {
  GIT_AUTHOR_NAME: "Pions",
  GIT_AUTHOR_EMAIL: "pions@localhost",
  GIT_COMMITTER_NAME: "Pions",
  GIT_COMMITTER_EMAIL: "pions@localhost",
  GIT_LITERAL_PATHSPECS: "1",
  GIT_TERMINAL_PROMPT: "0",
  // Without this, `git status` rewrites the real index.
  GIT_OPTIONAL_LOCKS: "0",
};

export function runGit(place: Place, args: readonly string[], call: Call = {}): Promise<Output> {
  const { input, answers, config = [] } = call;
  const inherited = Object.entries(place.env ?? process.env).filter(([name]) => !DROPPED_VARIABLES.has(name));
  const env = {
    ...Object.fromEntries(inherited),
    ...VARIABLES,
    GIT_INDEX_FILE: place.index,
    GIT_OBJECT_DIRECTORY: place.objects,
  };
  const flags = [...CONFIG, ...config].flatMap((setting) => ["-c", setting]);
  const options = { env, signal: place.signal, input, answers, label: `git ${args[0]}` };
  return runProgram("git", ["-C", place.cwd, ...flags, ...args], options);
}

/** The output without its last newline. */
export async function git(place: Place, args: readonly string[], call?: Call): Promise<string> {
  const { stdout } = await runGit(place, args, call);
  return stdout.toString().replace(/\n$/, "");
}

export async function gitLines(place: Place, args: readonly string[], call?: Call): Promise<string[]> {
  const text = await git(place, args, call);
  return text === "" ? [] : text.split("\n");
}

/** The output of a command that was given `-z`. */
export async function gitFields(place: Place, args: readonly string[], call?: Call): Promise<string[]> {
  const { stdout } = await runGit(place, args, call);
  return splitFields(stdout);
}

export function splitFields(output: Buffer): string[] {
  return output.toString().split("\0").slice(0, -1);
}

export function joinFields(fields: readonly string[]): string {
  return fields.map((field) => `${field}\0`).join("");
}

/** For steps that must run to their end once begun. */
export function withoutSignal(place: Place): Place {
  return { ...place, signal: undefined };
}
