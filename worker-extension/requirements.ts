import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import { clip } from "../src/base/plain.ts";
import type { GuardSettings } from "../src/config/guard-settings.ts";
import { finalCheck, isAnswered, MARKS } from "../src/guards/final-check.ts";
import type { GuardMessage } from "../src/pi/messages.ts";
import { oneOf, toolText, withMessage } from "../src/pi/messages.ts";
import { REPORT_TOOL } from "./answer.ts";
import type { Assignment } from "./assignment.ts";

const MAX_EVIDENCE_CHARS = 1000;
const HOW_TO_REPORT = `Mark each with ${REPORT_TOOL}. The answer that you gave stands. To give another instead, set replacesAnswer and end with the whole new one.`;

/** The message that sends the worker back to its requirements. Taking one uses it up. */
export interface Reminders {
  isDue(): boolean;
  take(): GuardMessage | undefined;
}

const NO_REMINDERS: Reminders = { isDue: () => false, take: () => undefined };

/** Shows the worker what must hold, and has it say of each whether it does. */
export function installRequirements(
  pi: ExtensionAPI,
  assignment: Assignment,
  requirements: readonly string[],
  { enabled, maxReminders }: GuardSettings["requirements"],
  mayContinue: () => boolean,
): Reminders {
  if (requirements.length === 0) return NO_REMINDERS;
  const { claims, answer, collector } = assignment;
  if (claims.verdicts.length === 0) {
    claims.verdicts = requirements.map((requirement) => ({ requirement, status: "unmarked", evidence: "" }));
  }
  const { verdicts } = claims;

  // The system prompt, unlike a message, survives compaction.
  pi.on("before_agent_start", ({ systemPromptOptions }) => {
    const duty = enabled ? [`Before you answer, mark each one with ${REPORT_TOOL}.`] : [];
    const list = requirements.map((requirement, index) => `${index + 1}. ${requirement}`);
    systemPromptOptions.sections.requirements = ["These must hold when you are done:", ...list, ...duty].join("\n");
  });
  if (!enabled) return NO_REMINDERS;

  const mark = Type.Object({
    number: Type.Integer({ minimum: 1, maximum: requirements.length }),
    status: oneOf(MARKS),
    evidence: Type.String({ minLength: 1 }),
  });
  pi.registerTool({
    name: REPORT_TOOL,
    label: "Report requirements",
    description:
      "Mark requirements, by number, with the evidence that you have for each. Be honest about what is not met.",
    parameters: Type.Object({ verdicts: Type.Array(mark), replacesAnswer: Type.Optional(Type.Boolean()) }),
    async execute(_id, marks) {
      for (const { number, status, evidence } of marks.verdicts) {
        const verdict = verdicts[number - 1];
        if (!verdict) continue;
        verdicts[number - 1] = { ...verdict, status, evidence: clip(evidence, MAX_EVIDENCE_CHARS) };
      }
      if (marks.replacesAnswer) answer.replace();
      const unmarked = verdicts.flatMap(({ status }, index) => (status === "unmarked" ? index + 1 : []));
      return toolText(unmarked.length > 0 ? `Recorded. Still unmarked: ${unmarked.join(", ")}.` : "Recorded.");
    },
  });

  const due = (): GuardMessage | undefined => {
    const items = verdicts.map(({ requirement, status }, index) => ({
      id: String(index + 1),
      text: requirement,
      status,
    }));
    return finalCheck(items, maxReminders - claims.reminders, HOW_TO_REPORT);
  };
  const take = (): GuardMessage | undefined => {
    const reminder = due();
    if (!reminder) return undefined;
    claims.reminders++;
    collector.guardActed("requirements", `sent back to its requirements (${claims.reminders} of ${maxReminders})`);
    if (!answer.hasData) answer.setAside();
    return reminder;
  };
  pi.on("agent_before_settle", (event) => {
    const reminder = isAnswered(event) && mayContinue() ? take() : undefined;
    return reminder && withMessage(event, reminder);
  });
  return { isDue: () => due() !== undefined, take };
}
