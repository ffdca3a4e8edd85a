import type { GuardSettings } from "../config/guard-settings.ts";

/** A finished tool call. `call` and `result` are hashes. */
export interface Call {
  readonly tool: string;
  readonly call: string;
  readonly result: string;
  /** A call that `waited` took seconds, so repeating it is polling. */
  readonly outcome: "succeeded" | "waited" | "failed";
}

export interface Strike {
  readonly pattern: string;
  /** 1 and 2 steer. 3 gives up. */
  readonly number: number;
}

type Settings = GuardSettings["loops"];

export const LAST_STRIKE = 3;
const REMEMBERED_RESULTS = 1024;
/** A fast loop would otherwise run hundreds of calls within the cooldown. */
const COOLDOWN_CALLS = 24;

const same = (a: Call | undefined, b: Call | undefined): boolean => a?.call === b?.call && a?.result === b?.result;

/**
 * The pattern that the newest call completes, if any. `episode` is the end of the window from its last news on.
 * Only a cycle reaches further back, since its first run is news.
 */
function findPattern(
  window: readonly Call[],
  episode: readonly Call[],
  { repeats, maxCycle, stagnantCalls, failures }: Settings,
): string | undefined {
  const newest = window.at(-1);
  if (!newest) return undefined;
  if (episode.filter((call) => same(call, newest)).length >= repeats) {
    return `the same ${newest.tool} call gave the same result ${repeats} times`;
  }
  for (let length = 2; length <= maxCycle && 2 * length <= window.length; length++) {
    if (!same(newest, window.at(-1 - length))) continue;
    const cycle = window.slice(-length);
    const isRepeated = cycle.every((call, index) => same(call, window.at(index - 2 * length)));
    if (isRepeated && cycle.some((call) => !same(call, newest)))
      return `a cycle of ${length} calls ran twice with the same results`;
  }
  const ofTool = episode.filter(({ tool }) => tool === newest.tool).slice(-failures);
  if (ofTool.length === failures && ofTool.every(({ outcome }) => outcome === "failed"))
    return `${newest.tool} failed ${failures} times running`;
  const recent = episode.slice(-stagnantCalls);
  // Different commands that succeed may all print the same line, as the steps of a migration do.
  const distinct = new Set(recent.map(({ call, result, outcome }) => (outcome === "failed" ? result : call + result)));
  if (recent.length === stagnantCalls && distinct.size <= stagnantCalls / 2) {
    return `at least half of the last ${stagnantCalls} calls gave a result that had been seen already`;
  }
  return undefined;
}

/** Follows the calls of one session in bounded memory. It has no clock of its own. */
export class LoopDetector {
  readonly #settings: Settings;
  /** Outlasts the window, so that clearing the window does not make an old result new. */
  readonly #seen = new Set<string>();
  #window: Call[] = [];
  #episodeCalls = 0;
  #strikes = 0;
  #quietUntilMs = 0;
  #quietCalls = 0;

  constructor(settings: Settings) {
    this.#settings = settings;
  }

  /** Forgets the calls so far, as after a person's message. */
  reset(): void {
    this.#window = [];
    this.#beginEpisode();
  }

  observe(call: Call, nowMs: number): Strike | undefined {
    const isNews = call.outcome !== "failed" && !this.#seen.has(call.call + call.result);
    if (call.outcome !== "failed") this.#remember(call.call + call.result);
    if (call.outcome === "waited") {
      this.reset();
      return undefined;
    }
    if (isNews) this.#beginEpisode();
    this.#episodeCalls++;
    this.#window.push(call);
    if (this.#window.length > this.#settings.window) this.#window.shift();

    this.#quietCalls++;
    if (nowMs < this.#quietUntilMs && this.#quietCalls < COOLDOWN_CALLS) return undefined;
    const pattern = findPattern(this.#window, this.#window.slice(-this.#episodeCalls), this.#settings);
    if (!pattern) return undefined;
    this.#window = [];
    this.#quietUntilMs = nowMs + this.#settings.cooldownSeconds * 1000;
    this.#quietCalls = 0;
    this.#strikes++;
    return { pattern, number: this.#strikes };
  }

  #beginEpisode(): void {
    this.#episodeCalls = 0;
    this.#strikes = 0;
    this.#quietUntilMs = 0;
  }

  #remember(key: string): void {
    this.#seen.delete(key);
    this.#seen.add(key);
    const [oldest] = this.#seen;
    if (oldest && this.#seen.size > REMEMBERED_RESULTS) this.#seen.delete(oldest);
  }
}
