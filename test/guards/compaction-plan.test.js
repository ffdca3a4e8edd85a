import fc from "fast-check";
import { expect, test } from "vitest";
import { cautiousTokens, planCompaction } from "../../src/guards/compaction-plan.ts";
import { RUNS, SEED } from "../support/operations.js";

const piece = (name, tokens, more) => ({
  text: name.padEnd(3 * tokens - 1, "."),
  tokens,
  canLead: true,
  isRequest: false,
  ...more,
});
const pieces = (amount, tokens) =>
  Array.from({ length: amount }, (_, index) => piece(`<${index}>`, tokens, { isRequest: index === 0 }));
const JOB = {
  previousSummary: "",
  budgetTokens: 2000,
  summaryTokens: 200,
  sliceTokens: 300,
  maxSliceTokens: 300,
  maxSlices: 6,
  mayDrop: true,
};

/** A summary that lists the pieces that it has seen begin. */
const listing = async (summary, slice) => `${summary}${slice.match(/<\d+>/g)?.join("") ?? ""}`;

test("slices are folded one into the next, over the old summary, and the tail is kept", async () => {
  const planned = await planCompaction(
    { ...JOB, pieces: pieces(8, 100), tailStart: 6, previousSummary: "old" },
    listing,
  );
  expect(planned).toEqual({ summary: "old<0><1><2><3><4><5>", cut: 6, unsummarised: 0 });
});

test("a refused slice is halved", async () => {
  const sizes = [];
  const picky = (summary, slice) =>
    sizes.push(cautiousTokens(slice)) && (slice.length > 600 ? undefined : listing(summary, slice));
  expect(await planCompaction({ ...JOB, pieces: pieces(5, 100), tailStart: 4 }, picky)).toMatchObject({
    cut: 4,
    unsummarised: 0,
  });
  expect(sizes.slice(0, 2)).toEqual([300, 151]);
});

test("when the slices run out, the cut moves to where the summary ends", async () => {
  const planned = await planCompaction({ ...JOB, pieces: pieces(30, 100), tailStart: 28 }, listing);
  expect(planned).toMatchObject({ cut: 18, unsummarised: 0 });
});

test("a tail that is too large is summarised before old history is", async () => {
  const planned = await planCompaction({ ...JOB, pieces: pieces(60, 100), tailStart: 38 }, listing);
  expect(planned).toMatchObject({
    cut: 44,
    unsummarised: 26,
    summary: expect.stringContaining("<11><38><39><40><41><42><43>"),
  });
});

const LONG_HISTORY = {
  ...JOB,
  pieces: pieces(200, 1000),
  tailStart: 185,
  budgetTokens: 100_000,
  summaryTokens: 4096,
  sliceTokens: 8192,
  maxSliceTokens: 190_000,
};

test("slices grow to cover a history of 200,000 tokens, and no message is dropped", async () => {
  const planned = await planCompaction(LONG_HISTORY, listing);
  expect(planned).toMatchObject({ cut: 185, unsummarised: 0 });
});

test("grown slices cover both old history and a tail that is too large", async () => {
  const planned = await planCompaction({ ...LONG_HISTORY, tailStart: 2, budgetTokens: 20_000 }, listing);
  expect(planned).toMatchObject({ cut: 189, unsummarised: 0 });
});

test("a model that takes less than it declares gets smaller slices, and still no message is dropped", async () => {
  const picky = async (summary, slice) => (cautiousTokens(slice) > 20_000 ? undefined : listing(summary, slice));
  const planned = await planCompaction({ ...LONG_HISTORY, budgetTokens: 150_000 }, picky);
  expect(planned.unsummarised).toBe(0);
});

test("with no summary to be had, the oldest half goes, the model is told, and the request is kept", async () => {
  const job = { ...JOB, pieces: pieces(20, 100), tailStart: 18 };
  const planned = await planCompaction(job, async () => undefined);
  expect(planned).toEqual({
    cut: 10,
    unsummarised: 10,
    summary: expect.stringMatching(/10 earlier messages .* dropped.*\n.*\n<0>/),
  });
  expect(await planCompaction({ ...job, mayDrop: false }, async () => undefined)).toBeUndefined();
});

test("whatever the model does, the result fits, keeps calls with their results, counts what it lost, and costs few requests", async () => {
  const conversation = fc.array(fc.tuple(fc.integer({ min: 5, max: 3000 }), fc.boolean()), {
    minLength: 2,
    maxLength: 25,
  });
  const property = fc.asyncProperty(
    conversation,
    fc.nat(),
    fc.array(fc.constantFrom("ok", "refused", "endless"), { minLength: 1 }),
    fc.constantFrom(300, 2400),
    async (sizes, tail, moods, maxSliceTokens) => {
      const all = sizes.map(([tokens, canLead], index) => piece(`<${index}>`, tokens, { canLead }));
      const tailStart = 1 + (tail % (all.length - 1));
      all[tailStart].canLead = true;
      let requests = 0;
      let read = "";
      const planned = await planCompaction(
        { ...JOB, pieces: all, tailStart, maxSliceTokens },
        async (_summary, slice) => {
          const mood = moods[requests++ % moods.length];
          if (mood === "refused") return undefined;
          read += slice;
          return mood === "ok" ? "short" : "é".repeat(9000);
        },
      );
      const kept = all.slice(planned.cut).reduce((sum, { tokens }) => sum + tokens, 0);
      expect(kept + cautiousTokens(planned.summary)).toBeLessThanOrEqual(JOB.budgetTokens);
      expect(all[planned.cut]?.canLead ?? true).toBe(true);
      expect(planned.unsummarised).toBe(
        all.slice(0, planned.cut).filter(({ text }) => !read.includes(`${text}\n`)).length,
      );
      const halvings = Math.log2(maxSliceTokens / JOB.sliceTokens);
      expect(requests).toBeLessThanOrEqual(10 + 2 * halvings);
    },
  );
  await fc.assert(property, { seed: SEED, numRuns: RUNS });
});
