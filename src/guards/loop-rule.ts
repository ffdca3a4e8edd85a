import type { GuardSettings } from "../config/guard-settings.ts";

/** A finished tool call. `call` and `result` are hashes. */
export interface Call {
  readonly tool: string;
  readonly call: string;
  readonly result: string;
  readonly failed: boolean;
  /** A command that prints nothing, such as `sed -i`, may well have changed a file. */
  readonly isSilent: boolean;
}

export interface Strike {
  readonly pattern: string;
  /** 1 and 2 steer. 3 gives up. */
  readonly number: number;
}

type Settings = GuardSettings["loops"];

export const LAST_STRIKE = 3;
const REMEMBERED_RESULTS = 1024;
/** These tools have done something new when the call is new, whatever they answer. */
const FILE_TOOLS = ["read", "write", "edit"];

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
  if (ofTool.length === failures && ofTool.every(({ failed }) => failed))
    return `${newest.tool} failed ${failures} times running`;
  const recent = episode.slice(-stagnantCalls);
  if (recent.length === stagnantCalls && new Set(recent.map(({ result }) => result)).size <= stagnantCalls / 2) {
    return `${stagnantCalls} calls changed no file, and most of their results were repeats`;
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

  constructor(settings: Settings) {
    this.#settings = settings;
  }

  /** Forgets the calls so far, as after a person's message. */
  reset(): void {
    this.#window = [];
    this.#beginEpisode();
  }

  observe(call: Call, nowMs: number): Strike | undefined {
    if (this.#isNews(call)) this.#beginEpisode();
    this.#episodeCalls++;
    this.#window.push(call);
    if (this.#window.length > this.#settings.window) this.#window.shift();
    const episode = this.#window.slice(-this.#episodeCalls);
    const pattern = nowMs < this.#quietUntilMs ? undefined : findPattern(this.#window, episode, this.#settings);
    if (!pattern) return undefined;
    this.#window = [];
    this.#quietUntilMs = nowMs + this.#settings.cooldownSeconds * 1000;
    return { pattern, number: ++this.#strikes };
  }

  #beginEpisode(): void {
    this.#episodeCalls = 0;
    this.#strikes = 0;
    this.#quietUntilMs = 0;
  }

  #isNews({ tool, call, result, failed, isSilent }: Call): boolean {
    if (failed) return false;
    const key = isSilent || FILE_TOOLS.includes(tool) ? call + result : result;
    const isKnown = this.#seen.delete(key);
    this.#seen.add(key);
    const [oldest] = this.#seen;
    if (oldest && this.#seen.size > REMEMBERED_RESULTS) this.#seen.delete(oldest);
    return !isKnown;
  }
}
