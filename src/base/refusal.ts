export type RefusalCode =
  "invalid_input" | "invalid_config" | "not_found" | "not_accepted" | "corrupt" | "forbidden" | "unavailable";

/** A request that Pions declines. The message names the cause and the next step, and is shown as it is. */
export class Refusal extends Error {
  readonly code: RefusalCode;

  constructor(code: RefusalCode, message: string) {
    super(message);
    this.code = code;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The code of a failed system call, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error ? String(error.code) : undefined;
}

/** A failed system call is named without its path, so that no reply shows where the store is. */
export function asRefusal(error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  const cause = error instanceof Error && "syscall" in error ? error.message.replace(/ '.*$/s, "") : messageOf(error);
  return new Refusal("unavailable", `${cause}. Run \`pions doctor\`, then try again.`);
}
