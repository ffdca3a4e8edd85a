#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import { version } from "../../package.json";
import { plainJson } from "../base/plain.ts";
import { asRefusal, codeOf, Refusal } from "../base/refusal.ts";
import { complain, EXIT_CODES } from "./output.ts";
import { declareWorkCommands } from "./work-commands.ts";

const EXIT_HELP = `
Exit codes:
  0  done
  1  a fault was found, a record is damaged, or a stop is unconfirmed
  2  bad arguments or configuration
  3  no such operation or file
  4  the operation has no accepted result
  5  not allowed in this state, not confirmed, or not landed because of a conflict or a check
  6  an owner, a terminal or the disk is unavailable
  7  the operation failed or was cancelled
  8  the operation is unfinished: it needs an answer, or the wait timed out`;

const program = new Command("pions")
  .description("Start, inspect and manage the operations of Pions. An id is any unique prefix of 8 or more characters.")
  .version(version)
  .addHelpText("afterAll", EXIT_HELP)
  .configureOutput({ outputError: () => undefined })
  .exitOverride();

function command(usage: string, description: string): Command {
  return program.command(usage).description(description).option("--json", "print JSON");
}

function filtered(usage: string, description: string): Command {
  return command(usage, description)
    .option("--all", "of every repository")
    .option("--state <states>", "only in these states, separated by commas")
    .option("--since <time>", "only those asked for since a date or an age, such as 2027-01-31 or 12h")
    .option("--before <time>", "only those asked for before then")
    .option("--text <text>", "only those with this text in their name, model, task, commands or paths");
}

declareWorkCommands(command);

filtered("list", "list this repository's operations, newest first, with totals")
  .option("--limit <number>", "how many to show; 0 for all", "50")
  .action(async (options) => (await import("./list.ts")).list(options));

command("show <id>", "show an operation's record").action(async (id, options) =>
  (await import("./read.ts")).show(id, options),
);

command("diff <id>", "show a worktree's recorded work; into a pipe, a patch for git apply")
  .option("--stat", "only how many lines changed in each file")
  .action(async (id, options) => (await import("./changes.ts")).diffCommand(id, options));

command("land <id>", "merge a worktree's recorded work into the checkout's files")
  .option("--force", "although its check failed, and without running it again; only on a terminal")
  .action(async (id, options) => (await import("./changes.ts")).changeCommand("land", id, options));

command("undo <id>", "take a landing out again, keeping later edits").action(async (id, options) =>
  (await import("./changes.ts")).changeCommand("undo", id, options),
);

command("discard <id>", "drop unlanded work; its diff stays on record").action(async (id, options) =>
  (await import("./changes.ts")).changeCommand("discard", id, options),
);

command("prune", "delete the worktrees that nothing is using, after showing their sizes")
  .option("--all", "of every repository")
  .option("--yes", "do not ask")
  .action(async (options) => (await import("./prune.ts")).pruneCommand(options));

command("why <file>", "list the operations that changed a file, newest first")
  .option("--limit <number>", "how many to show; 0 for all", "50")
  .action(async (file, options) => (await import("./why.ts")).whyCommand(file, options));

filtered("cost", "add up what operations cost")
  .option("--by <what>", "model, profile, day or repository", "model")
  .action(async (options) => (await import("./cost.ts")).costCommand(options));

command("log <id>", "print the raw records, which are JSON Lines")
  .option("--follow", "keep printing until the operation ends")
  .action(async (id, options) => (await import("./read.ts")).log(id, options));

command("result <id>", "print the verified result: the exact bytes, except on a terminal").action(async (id, options) =>
  (await import("./read.ts")).result(id, options),
);

command("verify [id-or-file]", "check the chain, the order of events and the digests of an operation or an export")
  .option("--all", "every operation of every repository")
  .option("--head <hash>", "insist that the chain contains the record with this hash")
  .option("--key <fingerprint>", "insist that the export is signed by this key")
  .action(async (target, options) => (await import("./audit.ts")).verifyCommand(target, options));

command("export <id>", "print one signed file with the log, the task, the result, the diff and the tool calls")
  .option("-o, --output <file>", "write it to a new file")
  .action(async (id, options) => (await import("./audit.ts")).exportCommand(id, options));

command("attach <id>", "show the worker's live terminal (Ctrl+\\ detaches), or focus its Herdr workspace").action(
  async (id, options) => (await import("./attach.ts")).attach(id, options),
);

command("cancel <id>", "stop an operation and everything that it started").action(async (id, options) =>
  (await import("./control.ts")).cancelCommand(id, options),
);

command("close <id>", "retire an ended thread")
  .option("--force", "even with unfinished children, which are left untouched")
  .action(async (id, options) => (await import("./control.ts")).closeCommand(id, options));

command("remove [id]", "delete an ended operation's record, task and result")
  .option("--before <time>", "all of this repository's that ended before a date or an age")
  .option("--all", "with --before: of every repository")
  .option("--yes", "do not ask")
  .action(async (id, options) => (await import("./remove.ts")).remove(id, options));

command("doctor", "check the installation, the configuration and the store").action(async (options) =>
  (await import("./doctor.ts")).doctor(options),
);

for (const stream of [process.stdout, process.stderr]) {
  // A reader that has seen enough, such as `head`, is no failure.
  stream.on("error", (error) => process.exit(codeOf(error) === "EPIPE" ? process.exitCode : EXIT_CODES.unavailable));
}

program.parseAsync().catch((error: unknown) => {
  if (error instanceof CommanderError && (error.exitCode === 0 || error.code === "commander.help")) {
    process.exitCode = error.exitCode === 0 ? 0 : EXIT_CODES.invalid_input;
    return;
  }
  const { code, message } =
    error instanceof CommanderError
      ? new Refusal("invalid_input", `${error.message.replace(/^error: /, "")}. See --help.`)
      : asRefusal(error);
  process.exitCode = EXIT_CODES[code];
  if (process.argv.includes("--json")) process.stdout.write(`${plainJson({ error: code, message })}\n`);
  else complain(message);
});
