import * as v from "valibot";
import { ThinkingLevel } from "../operation/configuration.ts";
import { LimitSettings } from "./limits.ts";
import { readExcludedTools, readTools } from "./profile-tools.ts";
import { Flag, FlagOrNames, type KeyReader, keyword, reader, Text } from "./profile-values.ts";

const Thinking = v.pipe(
  v.unknown(),
  v.transform((level) => (level === false || level === "none" ? "off" : level)),
  keyword(ThinkingLevel),
);

export const readSkills = reader(FlagOrNames, (skills) => {
  if (typeof skills !== "boolean") return { skills };
  // A worker sees its caller's skills anyway, and Pions has no way to hide them.
  return { isIgnored: !skills };
});

export const OWN_KEYS: Record<string, KeyReader> = {
  name: reader(Text, (name) => ({ name })),
  description: reader(Text, (description) => ({ description })),
  model: reader(Text, (model) => ({ model })),
  thinking: reader(Thinking, (thinking) => ({ thinking })),
  tools: readTools,
  excludeTools: readExcludedTools,
  extensions: reader(FlagOrNames, (given) => {
    if (typeof given === "boolean") return given ? {} : { extensions: [] };
    return given.includes("*") || given.includes("all") ? {} : { extensions: given };
  }),
  skills: readSkills,
  check: reader(Text, (check) => ({ check: check || undefined })),
  cwd: reader(Text, (cwd) => ({ cwd })),
  ephemeral: reader(Flag, (ephemeral) => ({ ephemeral })),
  context: reader(keyword(v.picklist(["fresh", "fork"])), (context) => ({ context })),
  worktree: reader(Flag, (worktree) => ({ worktree })),
  limits: reader(LimitSettings, (limits) => ({ limits })),
  allowNestedSubagents: reader(Flag, (allowNestedSubagents) => ({ allowNestedSubagents })),
};
