import type { Command } from "commander";

/** The commands that start work, wait for it, direct it and read what it did. */
export function declareWorkCommands(command: (usage: string, description: string) => Command): void {
  const APPROVE = "trust this folder for this once, as Pi's --approve does";

  command("run [task]", "have a worker do a task, given here or on standard input, and print its answer")
    .option("--profile <name>", "the profile that the worker has")
    .option("--name <name>", "what lists call the operation")
    .option("--model <provider/id>", "one of the configured models")
    .option("--worktree", "work in a worktree of its own")
    .option("--from <id>", "start in a new worktree that holds that operation's work")
    .option("--check <command>", "must exit with 0 before the operation completes")
    .option("--schema <file>", "the answer is JSON that satisfies this JSON Schema")
    .option("--land", "land the worktree's work once the operation has completed")
    .option("--key <text>", "asking again with the same key and request gives the same operation")
    .option("--background", "print the operation's id and do not wait")
    .option("--approve", APPROVE)
    .action(async (task, options) => (await import("./run.ts")).run(task, options));

  command("wait <id...>", "wait for the first of these to end or need an answer, and print its answer")
    .option("--timeout <seconds>", "stop waiting after this long; the work goes on")
    .action(async (ids, options) => (await import("./wait.ts")).waitCommand(ids, options));

  command("send <id> [message]", "steer a worker, answer its question, or give an ended one a follow-up")
    .option("--model <provider/id>", "for a follow-up, one of the configured models")
    .option("--approve", APPROVE)
    .action(async (id, message, options) => (await import("./send.ts")).sendCommand(id, message, options));

  command("transcript [id]", "print a worker's session, or search one or all of this repository's")
    .option("--query <text>", "the newest entries that have this text")
    .option("--entry <id>", "this entry and its neighbours")
    .option("--before <number>", "with --entry: how many before it", "1")
    .option("--after <number>", "with --entry: how many after it", "1")
    .option("--all", "search closed threads too")
    .action(async (id, options) => (await import("./transcript.ts")).transcript(id, options));
}
