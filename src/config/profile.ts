import { basename } from "node:path";
import { distance } from "fastest-levenshtein";
import * as v from "valibot";
import { messageOf } from "../base/refusal.ts";
import { BUILT_IN_TOOLS, ThinkingLevel } from "../operation/configuration.ts";
import { LimitSettings } from "./limits.ts";
import { asKeyword, explainIssue, invalidConfig, keysOf, lineAt } from "./source.ts";

/** Pi's own parser, passed in because the `pions` command has to find a Pi first. */
export type ParseFrontmatter = (text: string) => { frontmatter: Record<string, unknown>; body: string };

const text = v.pipe(v.string(), v.trim());
const keyword = <Schema extends v.GenericSchema>(schema: Schema) => v.pipe(v.unknown(), v.transform(asKeyword), schema);
const list = v.pipe(
  v.union([v.array(v.string()), v.string(), v.null()]),
  v.transform((given) =>
    [given ?? []]
      .flat()
      .flatMap((item) => item.split(","))
      .map((item) => item.trim())
      .filter(Boolean),
  ),
);

const Frontmatter = v.object({
  name: v.nullish(text),
  description: v.nullish(text),
  model: v.nullish(text),
  thinking: v.nullish(
    v.pipe(
      v.unknown(),
      v.transform((level) => (level === false ? "off" : level)),
      keyword(ThinkingLevel),
    ),
  ),
  tools: v.optional(list),
  excludeTools: v.optional(list),
  extensions: v.optional(list),
  cwd: v.nullish(text),
  ephemeral: v.nullish(v.boolean()),
  context: v.nullish(keyword(v.picklist(["fresh", "fork"]))),
  worktree: v.nullish(v.boolean()),
  limits: v.nullish(LimitSettings),
  allowNestedSubagents: v.nullish(v.boolean()),
});

export interface Profile extends v.InferOutput<typeof Frontmatter> {
  readonly name: string;
  readonly path: string;
  readonly systemPrompt: string;
  /** The keys that Pions cannot honour. None of them would have restricted the worker. */
  readonly ignored: readonly string[];
}

/** Keys of other tools' agent files that confine an agent. Running without one would give more than its author meant. */
const RESTRICTING = [
  ...["allowedAgents", "maxSubagentDepth", "timeoutMs", "toolTimeoutMs", "toolBudget", "turnBudget", "usageBudget"],
  ...["permission", "permissions", "launcher", "runner", "machine", "disabled"],
  ...["allowedTools", "disallowedTools", "denyTools", "permissionMode", "maxTurns"],
  ...["hooks", "sandbox", "isolation", "readOnly"],
];
const OWN_RESTRICTING = ["tools", "excludeTools", "extensions", "limits", "worktree", "ephemeral"];

const fold = (key: string): string => key.toLowerCase().replace(/[-_ ]/g, "");

export function parseProfile(path: string, source: string, parseFrontmatter: ParseFrontmatter): Profile {
  const refuse = (key: string | undefined, problem: string): Error => {
    const offset = key === undefined ? -1 : fold(source).search(new RegExp(`^${fold(key).replace(/\W/g, ".")}:`, "m"));
    return invalidConfig(path, offset < 0 ? 1 : lineAt(fold(source), offset), problem);
  };
  const { frontmatter, body } = split(path, source, parseFrontmatter);
  const known = Object.keys(Frontmatter.entries);
  const given: Record<string, unknown> = {};
  const ignored: string[] = [];
  for (const [key, value] of Object.entries(frontmatter)) {
    const own = known.find((name) => fold(name) === fold(key));
    const meant = OWN_RESTRICTING.find((name) => distance(fold(name), fold(key)) <= 2);
    if (own && own in given) throw refuse(key, `The key "${own}" appears twice.`);
    if (own) given[own] = value;
    else if (value !== false && RESTRICTING.some((name) => fold(name) === fold(key))) {
      throw refuse(
        key,
        `"${key}" would restrict the worker, and Pions cannot honour it. Remove it, or use "tools" or "limits".`,
      );
    } else if (meant) throw refuse(key, `Unknown key "${key}". Did you mean "${meant}"?`);
    else ignored.push(key);
  }

  const parsed = v.safeParse(Frontmatter, given);
  if (!parsed.success) throw refuse(String(keysOf(parsed.issues[0])[0]), explainIssue(Frontmatter, parsed.issues[0]));
  const profile = parsed.output;
  const misspelt = profile.excludeTools?.find((name) =>
    BUILT_IN_TOOLS.some((tool) => distance(tool, name.toLowerCase()) === 1),
  );
  if (misspelt)
    throw refuse(
      "excludeTools",
      `"${misspelt}" is no tool, so it would exclude nothing. The built-in ones are: ${BUILT_IN_TOOLS.join(", ")}.`,
    );
  if (profile.ephemeral && profile.context === "fork") {
    throw refuse(
      "ephemeral",
      'A worker with "context: fork" needs a session to hold the copy, so it cannot be ephemeral.',
    );
  }
  return { ...profile, name: profile.name || basename(path, ".md"), path, systemPrompt: body, ignored };
}

function split(path: string, source: string, parseFrontmatter: ParseFrontmatter): ReturnType<ParseFrontmatter> {
  const trimmed = source.trimStart();
  const skippedLines = lineAt(source, source.length - trimmed.length) - 1;
  let parsed: ReturnType<ParseFrontmatter>;
  try {
    // pi-subagents reads a line as it stands, so its descriptions have colons that YAML would take for a mapping.
    parsed = parseFrontmatter(
      trimmed.replace(/^(description: *)([^"'|>\s].*: .*)$/im, (_, key, words) => key + JSON.stringify(words)),
    );
  } catch (error) {
    const [, cause = messageOf(error), line = "0"] = /^(.*) at line (\d+)/.exec(messageOf(error)) ?? [];
    throw invalidConfig(path, skippedLines + Number(line) + 1, `The frontmatter is not valid YAML: ${cause}.`);
  }
  // Without this, a file whose `tools` line went unread would run with every tool.
  if (
    typeof parsed.frontmatter !== "object" ||
    Array.isArray(parsed.frontmatter) ||
    Object.keys(parsed.frontmatter).length === 0
  ) {
    throw invalidConfig(path, 1, 'The file must begin with "key: value" lines between two "---" lines.');
  }
  return parsed;
}
