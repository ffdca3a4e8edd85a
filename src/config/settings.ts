import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import {
  findNodeAtLocation,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser";
import * as v from "valibot";
import { isTable } from "../base/json.ts";
import { findCheckout, findRepository } from "../git/locate.ts";
import { HOST_NAMES } from "../hosts/hosts.ts";
import { ThinkingLevel } from "../operation/configuration.ts";
import { GuardSettings, ModelSetting } from "./guard-settings.ts";
import { LimitSettings } from "./limits.ts";
import { asKeyword, explainIssue, invalidConfig, keysOf, lineAt, readSource } from "./source.ts";

const whole = (most: number) => v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(most));

const MAX_MODELS = 20;
const ModelLabel = v.pipe(v.string(), v.regex(/^[^/\s]+\/\S+$/, 'must be a model written as "provider/id"'));

/** A model that a call may choose, with or without a note on when to. */
const ListedModel = v.union(
  [ModelLabel, v.strictObject({ model: ModelLabel, note: v.optional(v.string()) })],
  'must be "provider/id", or { "model": "provider/id", "note": "when to use it" }',
);

export function listedModels({ models }: Settings): { model: string; note?: string }[] {
  return models.map((entry) => (typeof entry === "string" ? { model: entry } : entry));
}

export const Settings = v.strictObject({
  $schema: v.optional(v.string()),
  model: v.optional(ModelSetting),
  models: v.optional(v.pipe(v.array(ListedModel), v.maxLength(MAX_MODELS)), []),
  thinkingLevel: v.optional(ThinkingLevel),
  extensions: v.optional(v.array(v.string())),
  skipExtensions: v.optional(v.union([v.literal("*"), v.array(v.string())]), []),
  grantTools: v.optional(v.array(v.string()), []),
  setup: v.optional(v.string()),
  bundledProfiles: v.optional(v.boolean(), true),
  host: v.optional(v.picklist(["auto", ...HOST_NAMES]), "auto"),
  notify: v.optional(v.picklist(["wake", "card", "off"]), "wake"),
  maxWorkers: v.optional(whole(256), 8),
  maxDepth: v.optional(whole(8), 1),
  limits: v.optional(LimitSettings, {}),
  guards: v.optional(GuardSettings, {}),
  diligence: v.optional(v.boolean(), false),
});
export type Settings = v.InferOutput<typeof Settings>;

export const DEFAULT_SETTINGS: Settings = v.parse(Settings, {});

const KEYWORD_KEYS = ["thinkingLevel", "host", "notify"];

/** These lift what protects the user, so a repository may not set them. */
const USER_ONLY_KEYS = ["skipExtensions", "grantTools"] as const;
export type UserOnlySettings = Pick<Settings, (typeof USER_ONLY_KEYS)[number]>;

/** The `.pions.json` of the checkout that holds `cwd`. A linked worktree without one has the main checkout's. */
export function projectFile(cwd: string): string {
  const own = join(findCheckout(cwd) ?? cwd, ".pions.json");
  return existsSync(own) ? own : join(findRepository(cwd), ".pions.json");
}

/** Where a relative path in the project's configuration starts. */
export function projectFolder(cwd: string): string {
  return dirname(projectFile(cwd));
}

/** The project's `.pions.json` over the agent folder's `pions.json`. Leave out the `cwd` of an untrusted project. */
export function loadSettings(agentFolder: string, cwd: string | undefined): Settings {
  const user = readLayer(join(agentFolder, "pions.json"), []);
  const project = cwd === undefined ? undefined : readLayer(projectFile(cwd), USER_ONLY_KEYS);
  const layers = [user, project].filter((layer) => layer !== undefined);
  return layers.length > 0 ? v.parse(Settings, layers.reduce<unknown>(merge, {})) : DEFAULT_SETTINGS;
}

function merge(under: unknown, over: unknown): unknown {
  if (!isTable(under) || !isTable(over)) return over;
  return {
    ...under,
    ...Object.fromEntries(Object.entries(over).map(([key, value]) => [key, merge(under[key], value)])),
  };
}

function readLayer(path: string, forbiddenKeys: readonly string[]): unknown {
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

  for (const key of forbiddenKeys) {
    const node = findNodeAtLocation(tree, [key]);
    if (node) throw refuse(node.offset, `"${key}" may stand only in your own pions.json, in Pi's agent folder.`);
  }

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
