import { firstBytes } from "../base/plain.ts";

/** One entry of the conversation. */
export interface Piece {
  readonly text: string;
  /** What it costs in a request, by `cautiousTokens`. */
  readonly tokens: number;
  /** False for a tool result, which cannot be kept without its call. */
  readonly canLead: boolean;
  readonly isRequest: boolean;
}

export interface Job {
  readonly pieces: readonly Piece[];
  /** Where the recent tail begins. */
  readonly tailStart: number;
  readonly previousSummary: string;
  /** For the summary and the kept pieces together. */
  readonly budgetTokens: number;
  readonly summaryTokens: number;
  readonly sliceTokens: number;
  /** What the model takes. Slices grow up to this when `maxSlices` of `sliceTokens` would not cover the history. */
  readonly maxSliceTokens: number;
  readonly maxSlices: number;
  readonly mayDrop: boolean;
}

export interface Compacted {
  readonly summary: string;
  /** The first piece that is kept. Past the end when none is. */
  readonly cut: number;
  /** Pieces before the cut that the summary does not wholly cover. */
  readonly unsummarised: number;
}

/** Folds a slice into the summary so far. Undefined when the model refuses, is cut off or says nothing. */
export type Summarise = (summary: string, slice: string) => Promise<string | undefined>;

/** Three bytes a token overestimates English and code, and is about right for Chinese and Japanese. */
const BYTES_PER_TOKEN = 3;
const MAX_REFUSALS = 4;

export function cautiousTokens(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN);
}

function within(text: string, tokens: number): string {
  return firstBytes(text, Math.floor(tokens * BYTES_PER_TOKEN));
}

function textOf(pieces: readonly Piece[]): string {
  return pieces.map((piece) => `${piece.text}\n`).join("");
}

/** A tail that has to go matters more than old history, so the slices that it cannot do without are set aside first. */
function slicesForTail(job: Job, headTokens: number, tailTokens: number): number {
  const evenTokens = Math.max(job.sliceTokens, (headTokens + tailTokens) / job.maxSlices);
  const share = Math.ceil(tailTokens / evenTokens);
  const leftByHead = job.maxSlices - Math.ceil(headTokens / job.maxSliceTokens);
  const least = Math.ceil(tailTokens / job.maxSliceTokens);
  return Math.min(job.maxSlices, Math.max(least, Math.min(share, leftByHead)));
}

/** A compaction that fits the budget, or undefined when only dropping history would fit and that is not allowed. */
export async function planCompaction(job: Job, summarise: Summarise): Promise<Compacted | undefined> {
  const { pieces, tailStart, summaryTokens } = job;
  const tokensFrom = [0];
  for (const { tokens } of pieces.toReversed()) tokensFrom.push(tokens + (tokensFrom.at(-1) ?? 0));
  tokensFrom.reverse();
  const cuts = tokensFrom.map((_, index) => index).filter((index) => index > 0 && (pieces[index]?.canLead ?? true));
  const cutKeeping = (tokens: number): number =>
    cuts.find((index) => (tokensFrom[index] ?? 0) <= tokens) ?? pieces.length;
  // The summary and, should history be dropped, the note about that.
  const leastCut = cutKeeping(job.budgetTokens - 2 * summaryTokens);
  const goal = Math.max(tailStart, leastCut);

  const headPieces = pieces.slice(0, tailStart);
  const tailPieces = pieces.slice(tailStart, goal);
  const tailSlices = slicesForTail(job, cautiousTokens(textOf(headPieces)), cautiousTokens(textOf(tailPieces)));
  const folding = new Folding(job, summarise);
  const head = await folding.cover(headPieces, job.maxSlices - tailSlices);
  const tail = await folding.cover(tailPieces, job.maxSlices);

  const reached = head === tailStart ? head + tail : head;
  const covered = cuts.findLast((index) => index <= reached) ?? 0;
  if (covered >= leastCut) return { summary: folding.summary, cut: covered, unsummarised: 0 };
  if (!job.mayDrop) return undefined;

  const cut = head + tail > 0 ? leastCut : Math.max(leastCut, Math.min(goal, cutKeeping((tokensFrom[0] ?? 0) / 2)));
  const unsummarised = cut - Math.min(cut, head) - tail;
  const request = pieces.findLastIndex(({ isRequest }) => isRequest);
  const note = [
    `Note: ${unsummarised} earlier messages could not be summarised and were dropped. Check the files rather than trust your memory of them.`,
    ...(request >= 0 && request < cut ? [`The request being worked on:\n${pieces[request]?.text}`] : []),
  ];
  return {
    summary: `${folding.summary}\n\n${within(note.join("\n"), summaryTokens - 1)}`.trimStart(),
    cut,
    unsummarised,
  };
}

/** A summary that grows by slices, within one bound on slices and one on refusals. */
class Folding {
  summary: string;
  readonly #job: Job;
  readonly #summarise: Summarise;
  #slices = 0;
  #refusals = 0;
  #ceilingTokens: number;

  constructor(job: Job, summarise: Summarise) {
    this.summary = within(job.previousSummary, job.summaryTokens);
    this.#job = job;
    this.#ceilingTokens = job.maxSliceTokens;
    this.#summarise = summarise;
  }

  /** Gives how many of the pieces the summary now covers whole. */
  async cover(pieces: readonly Piece[], maxSlices: number): Promise<number> {
    const { sliceTokens } = this.#job;
    const text = textOf(pieces);
    let done = 0;
    // What the model refused may have been the earlier text, and not its size.
    this.#ceilingTokens = Math.max(this.#ceilingTokens, sliceTokens);
    while (done < text.length && this.#slices < maxSlices && this.#refusals < MAX_REFUSALS) {
      const rest = text.slice(done);
      const evenTokens = Math.ceil(cautiousTokens(rest) / (maxSlices - this.#slices));
      const slice = within(rest, Math.min(this.#ceilingTokens, Math.max(sliceTokens, evenTokens)));
      const folded = await this.#summarise(this.summary, slice);
      if (folded === undefined) {
        this.#shrinkBelow(cautiousTokens(slice));
      } else {
        this.#slices++;
        this.summary = within(folded, this.#job.summaryTokens);
        done += slice.length;
      }
    }
    let end = 0;
    return pieces.filter((piece) => {
      end += piece.text.length + 1;
      return end <= done;
    }).length;
  }

  /** The refusal of a grown slice is not counted, so that growing never costs the tries at the usual size. */
  #shrinkBelow(refusedTokens: number): void {
    const { sliceTokens } = this.#job;
    const halfTokens = Math.ceil(refusedTokens / 2) + 1;
    if (refusedTokens > sliceTokens) {
      this.#ceilingTokens = Math.max(sliceTokens, halfTokens);
      return;
    }
    this.#ceilingTokens = halfTokens;
    this.#refusals++;
  }
}
