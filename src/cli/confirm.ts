import { createInterface } from "node:readline/promises";
import { Refusal } from "../base/refusal.ts";

/** Asks on the terminal. Ctrl+C and Ctrl+D mean no. */
export async function confirm(question: string): Promise<boolean> {
  const prompt = createInterface({ input: process.stdin, output: process.stderr });
  const reply = await prompt.question(`${question} [y/N] `).catch(() => "n");
  prompt.close();
  return /^y(es)?$/i.test(reply.trim());
}

/** Refuses unless a person on the terminal agrees to a removal. */
export async function confirmRemoval(question: string): Promise<void> {
  if (!process.stdin.isTTY)
    throw new Refusal("forbidden", "Nothing was removed: there is no terminal to ask in. Add --yes.");
  if (!(await confirm(question))) throw new Refusal("forbidden", "Nothing was removed.");
}
