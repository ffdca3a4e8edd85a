import { onTestFinished } from "vitest";
import { probe } from "../../src/process/identity.ts";
import { Sandbox } from "./sandbox.js";

export { bash, call, gate } from "./model.js";
export { CLI, fixture, PI, ROOT } from "./sandbox.js";

export const LONG = Boolean(process.env.PIONS_LONG);

/** A sandbox that lasts as long as the running test. */
export async function sandbox(options) {
  const box = await Sandbox.create(options);
  onTestFinished(() => box.dispose());
  return box;
}

export const isAlive = (identity) => probe(identity) === "alive";

/** How often `text` stands in a request's messages. */
export const occurrences = (request, text) => JSON.stringify(request.body.messages).split(text).length - 1;
