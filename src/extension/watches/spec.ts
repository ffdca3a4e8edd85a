import * as v from "valibot";

const DAY_SECONDS = 86_400;

const between = (least: number, most: number) => v.pipe(v.number(), v.minValue(least), v.maxValue(most));
const words = (most: number) => v.pipe(v.string(), v.minLength(1), v.maxLength(most));

const SECRET_NAME = "(?:api[-_]?key|token|secret|passw(?:or)?d|access[-_]?key)";
/** A value that starts with `$` or `@` names a variable or a file, and so is no secret itself. */
const VALUE = "[\"']?[^\\s\"'$@]";
const CREDENTIAL = new RegExp(
  [
    `${SECRET_NAME}["']?[=:] ?${VALUE}`,
    `(?:^|\\s)--?[\\w-]*${SECRET_NAME}\\s+(?!-)${VALUE}`,
    `\\b(?:authorization: *(?:\\w+ +)?|bearer +)[\\w.+/=~-]{8,}`,
    `://[^\\s/:@]+:${VALUE}[^\\s/@]*@`,
    `(?:^|\\s)(?:-u|--user)[ =][^\\s:]+:(?!//)${VALUE}`,
    "\\b(?:sk-|gh[pousr]_|github_pat_|glpat-|xox[abprs]-)[\\w-]{16,}|\\bAKIA[A-Z0-9]{16}|PRIVATE KEY-----",
  ].join("|"),
  "i",
);

/** Arguments go into the session file and are visible to every user in the process list. */
export function holdsCredential(args: readonly string[]): boolean {
  return CREDENTIAL.test(args.join(" "));
}

export const WatchSpec = v.strictObject({
  name: words(100),
  purpose: words(500),
  mode: v.picklist(["once", "continuous"]),
  command: words(4096),
  args: v.optional(
    v.pipe(
      v.array(v.pipe(v.string(), v.maxLength(32_768))),
      v.maxLength(256),
      v.check(
        (args) => !holdsCredential(args),
        '"args" holds a credential. Have the check read it from the environment or a file.',
      ),
    ),
    [],
  ),
  cwd: v.optional(v.string()),
  delivery: v.optional(v.picklist(["explain", "notify"]), "explain"),
  explanation: v.optional(words(1000)),
  intervalSeconds: v.optional(between(1, DAY_SECONDS), 30),
  timeoutSeconds: v.optional(between(0.1, 300), 10),
  maxDurationSeconds: v.optional(between(1, 365 * DAY_SECONDS)),
  logLevel: v.optional(v.picklist(["off", "info", "debug"]), "info"),
  autoResume: v.optional(v.boolean(), false),
});
export type WatchSpec = v.InferOutput<typeof WatchSpec>;
