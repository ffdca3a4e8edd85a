// How a Pi session's model, or its person, changes the checkout.

import type { ExtensionToolContext } from "@earendil-works/pi-coding-agent";
import { matchesKey } from "@earendil-works/pi-tui";
import type { Lander } from "../api/changes/land.ts";
import { shellWord } from "../base/figures.ts";
import { oneLine, plain, quote } from "../base/plain.ts";
import { Refusal } from "../base/refusal.ts";
import { findCheckout } from "../git/locate.ts";
import { runThroughBash } from "../pi/bash.ts";
import { bashReplacer, callerTools } from "../pi/tools.ts";
import { runInShell } from "../process/shell.ts";
import type { CallerSession } from "./session.ts";

export function personIn(session: CallerSession): string {
  return `a person in ${session.caller.signature}`;
}

/** A model changes files only if it could write them itself, and runs commands only through its own `bash`. */
export function modelLander(
  { pi, caller }: CallerSession,
  ctx: ExtensionToolContext,
  signal: AbortSignal | undefined,
): Lander {
  const tools = callerTools(pi, true).flatMap(({ name, isAvailable }) => (isAvailable ? name : []));
  const forbid = (why: string): Refusal => new Refusal("forbidden", `${why} A person can, with /pions.`);
  if (!tools.includes("write") && !tools.includes("edit"))
    throw forbid("You cannot write files, so you may not land or undo.");
  return {
    by: caller.signature,
    checkout: findCheckout(caller.cwd),
    signal,
    runner: {
      async allow() {
        if (!tools.includes("bash"))
          throw forbid("The check must run on the merged files first. You lack bash, so you may not land.");
      },
      async run(command, cwd) {
        const outcome = await runThroughBash(pi, ctx, `cd ${shellWord(cwd)} || exit\n${command}`);
        if (outcome.type !== "refused") return outcome;
        throw new Refusal(
          "forbidden",
          `Nothing was landed, since the check could not run on the merged files:\n${quote(outcome.reason)}`,
        );
      },
    },
  };
}

/** `confirm` shows the person a command before it runs. */
export function personLander(
  session: CallerSession,
  confirm: (title: string, message: string) => Promise<boolean>,
): Lander {
  const stopper = new AbortController();
  const stop = (): void => stopper.abort(new Refusal("forbidden", "The check was stopped, and nothing was landed."));
  return {
    by: personIn(session),
    checkout: findCheckout(session.caller.cwd),
    signal: stopper.signal,
    onWait: () => session.ctx.ui.notify("Waiting for another landing in this checkout."),
    runner: {
      async allow(commands, wasConfined) {
        const where = wasConfined || bashReplacer(session.pi) ? ", outside any sandbox" : "";
        if (await confirm(`Run this on the merged files first${where}?`, plain(commands.join("\n")))) return;
        throw new Refusal("forbidden", "Nothing was landed, since the check did not run on the merged files.");
      },
      async run(command, cwd) {
        const {
          ctx: { ui, mode },
          work,
        } = session;
        ui.notify(`Running ${oneLine(command, 100)} on the merged files.${mode === "tui" ? " Escape stops it." : ""}`);
        const stopListening = ui.onTerminalInput((data) => {
          if (matchesKey(data, "escape")) stop();
          return undefined;
        });
        work.events.once("closed", stop);
        try {
          return await runInShell(command, cwd, stopper.signal);
        } finally {
          stopListening();
          work.events.off("closed", stop);
        }
      },
    },
  };
}
