import { oneLine } from "../base/plain.ts";
import { messageOf } from "../base/refusal.ts";
import { CONFIGURATION_CHECKS } from "./doctor-configuration.ts";
import { type Checks, type Finding, type Installation, problem } from "./doctor-findings.ts";
import { PROGRAM_CHECKS } from "./doctor-programs.ts";
import { STORE_CHECKS } from "./doctor-store.ts";

export type { Finding, Installation };

const CHECKS: Checks = { ...PROGRAM_CHECKS, ...CONFIGURATION_CHECKS, ...STORE_CHECKS };

/** Repairs nothing, and leaves nothing behind. */
export async function diagnose(installation: Installation): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const [check, run] of Object.entries(CHECKS)) {
    try {
      findings.push(...(await run(installation)).map((found) => ({ check, ...found })));
    } catch (error) {
      findings.push({ check, ...problem(messageOf(error), "Correct that, then run the doctor again.") });
    }
  }
  return findings;
}

export function findingLines(findings: readonly Finding[]): string[] {
  return findings.flatMap(({ check, level, detail, fix }) => [
    `${level.padEnd(8)}${check.padEnd(15)}${oneLine(detail, 600)}`,
    ...(fix ? [`${"".padEnd(23)}${oneLine(fix, 600)}`] : []),
  ]);
}
