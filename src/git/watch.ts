// Tells whether a shell command has changed a checkout that it names.
import { statSync } from "node:fs";
import { join, normalize } from "node:path";
import * as v from "valibot";
import { changedAtMs } from "../base/file-state.ts";
import { changedBetween, Fingerprint, takeFingerprint } from "./fingerprint.ts";

const MAX_NAMED = 200;

/** `named` covers what git does not see, such as an ignored file or one in a submodule. */
export const CheckoutWatch = v.object({
  checkout: v.string(),
  before: Fingerprint,
  named: v.array(v.tuple([v.string(), v.nullable(v.number())])),
});
export type CheckoutWatch = v.InferOutput<typeof CheckoutWatch>;

/** A folder changes with whatever is made in it, so it counts as no file. */
function stampOf(path: string): number | null {
  const atMs = changedAtMs(path);
  return atMs === undefined || statSync(path).isDirectory() ? null : atMs;
}

/** `words` are those of the command, each of which may be a path from the top of the checkout. */
export async function watchCheckout(checkout: string, words: readonly string[]): Promise<CheckoutWatch> {
  const paths = words
    .map((word) => normalize(`./${word}`))
    .filter((path) => !path.startsWith("../") && !path.includes("\0"));
  const named = [...new Set(paths)]
    .slice(0, MAX_NAMED)
    .map((path): [string, number | null] => [path, stampOf(join(checkout, path))]);
  return { checkout, before: await takeFingerprint({ cwd: checkout }), named };
}

export async function changedSince({ checkout: cwd, before, named }: CheckoutWatch): Promise<string[]> {
  const seen = await changedBetween({ cwd }, before, await takeFingerprint({ cwd }));
  const unseen = named.filter(([path, stamp]) => stampOf(join(cwd, path)) !== stamp);
  return [...new Set([...seen.map(({ path }) => path), ...unseen.map(([path]) => path)])];
}
