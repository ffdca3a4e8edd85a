import { join } from "node:path";
import {
  findNodeAtLocation,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser";
import * as v from "valibot";
import { Limits, ThinkingLevel } from "../operation/configuration.ts";
import { GuardSettings, ModelName } from "../operation/guard-settings.ts";
import { asKeyword, explainIssue, invalidConfig, keysOf, lineAt, readSource } from "./source.ts";

const whole = (most: number) => v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(most));

export const Settings = v.strictObject({
  $schema: v.optional(v.string()),
  model: v.optional(ModelName),
  thinkingLevel: v.optional(ThinkingLevel),
  extensions: v.optional(v.array(v.string())),
  host: v.optional(v.picklist(["auto", "herdr", "embedded"]), "auto"),
  notify: v.optional(v.picklist(["wake", "card", "off"]), "wake"),
  maxWorkers: v.optional(whole(256), 8),
  maxDepth: v.optional(whole(8), 1),
  limits: v.optional(Limits, {}),
  guards: v.optional(GuardSettings, {}),
  diligence: v.optional(v.boolean(), false),
});
export type Settings = v.InferOutput<typeof Settings>;

export const DEFAULT_SETTINGS: Settings = v.parse(Settings, {});

const KEYWORD_KEYS = ["thinkingLevel", "host", "notify"];

/** The repository's `.pions.json` over the agent folder's `pions.json`. Leave out a repository that is not trusted. */
export function loadSettings(agentFolder: string, repository: string | undefined): Settings {
  const paths = [join(agentFolder, "pions.json"), ...(repository ? [join(repository, ".pions.json")] : [])];
  const layers = paths.flatMap((path) => readLayer(path) ?? []);
  return layers.length > 0 ? v.parse(Settings, layers.reduce<unknown>(merge, {})) : DEFAULT_SETTINGS;
}

function isTable(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function merge(under: unknown, over: unknown): unknown {
  if (!isTable(under) || !isTable(over)) return over;
  return {
    ...under,
    ...Object.fromEntries(Object.entries(over).map(([key, value]) => [key, merge(under[key], value)])),
  };
}

function readLayer(path: string): unknown {
  const text = readSource(path);
  if (text === undefined) return undefined;
  const refuse = (offset: number, problem: string): Error => invalidConfig(path, lineAt(text, offset), problem);
  const errors: ParseError[] = [];
  const tree = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [error] = errors;
  if (error) throw refuse(error.offset, `This is not JSON (${printParseErrorCode(error.error)}).`);
  if (!tree) return undefined;
  if (tree.type !== "object") throw refuse(tree.offset, "The file must hold one JSON object.");
  const repeated = findRepeatedKey(tree);
  if (repeated) throw refuse(repeated.offset, `The key "${repeated.value}" appears twice.`);

  const entries = Object.entries(getNodeValue(tree));
  const layer = Object.fromEntries(
    entries.map(([key, value]) => [key, KEYWORD_KEYS.includes(key) ? asKeyword(value) : value]),
  );
  const [issue] = v.safeParse(Settings, layer).issues ?? [];
  if (!issue) return layer;
  const node = findNodeAtLocation(tree, keysOf(issue)) ?? findNodeAtLocation(tree, keysOf(issue).slice(0, -1));
  throw refuse((node ?? tree).offset, explainIssue(Settings, issue));
}

function findRepeatedKey(node: Node): Node | undefined {
  const seen = new Set<unknown>();
  for (const [key, value] of node.type === "object"
    ? (node.children ?? []).map(({ children }) => children ?? [])
    : []) {
    if (seen.has(key?.value)) return key;
    seen.add(key?.value);
    const nested = value && findRepeatedKey(value);
    if (nested) return nested;
  }
  return undefined;
}
