import fc from "fast-check";
import { expect, test } from "vitest";
import { offerTools, toolsToGive } from "../../src/config/tools.ts";
import { BUILT_IN_TOOLS } from "../../src/operation/configuration.ts";
import { RUNS, SEED } from "../support/operations.js";

const SOURCES = { search: "/web", subagent: "/agents", pions_delegate: "/pions", pions_watch: "/pions" };
const NAMES = [...BUILT_IN_TOOLS, ...Object.keys(SOURCES)];
const knownWith = (available) =>
  NAMES.map((name) => ({ name, source: SOURCES[name], isAvailable: available.includes(name) }));

function offer(wanted, { available = NAMES, grants = [], mayDelegate = false } = {}) {
  const known = knownWith(available);
  const config = { excludedTools: [], extensions: ["/web", "/agents"], ...wanted };
  return offerTools(config, known, toolsToGive(known, grants), mayDelegate);
}

test("invariant 14: whatever a profile says, a worker gets only what its caller has or the user grants", () => {
  const names = fc.subarray(NAMES);
  const tools = fc.option(fc.subarray([...NAMES, "*", "s*"]), { nil: undefined });
  const property = fc.property(
    tools,
    names,
    names,
    names,
    fc.boolean(),
    (tools, excludedTools, available, grants, mayDelegate) => {
      const { offeredTools } = offer({ tools, excludedTools }, { available, grants, mayDelegate });
      expect([...available, ...grants]).toEqual(expect.arrayContaining(offeredTools));
      expect(offeredTools.filter((name) => excludedTools.includes(name))).toEqual([]);
    },
  );
  fc.assert(property, { seed: SEED, numRuns: RUNS });
});

test("a profile that excludes a tool gets no extension's tools unless it names them", () => {
  expect(offer({ excludedTools: ["write"] }).offeredTools).not.toContain("subagent");
  expect(offer({ excludedTools: ["write"], namedExtensions: ["/web"] }).offeredTools).toContain("search");
});

test("a profile's list stays exact, and what the caller lacks of it is named", () => {
  expect(offer({ tools: ["read", "bash", "search"] }, { available: ["read", "search", "ls"] })).toEqual({
    offeredTools: ["read", "search"],
    withheldTools: ["bash"],
  });
});

test("a worker that may delegate gets the delegation tools, and never watches", () => {
  expect(offer({ tools: [] }, { mayDelegate: true }).offeredTools).toEqual(["pions_delegate"]);
});
