import { randomUUID } from "node:crypto";
import * as v from "valibot";
import { expect, onTestFinished, test } from "vitest";
import { Owner } from "../../src/owner/owner.ts";
import { ownIdentity } from "../../src/process/identity.ts";
import { dial, serve } from "../../src/protocol/channel.ts";
import { createDraft, credentialsOf } from "../../src/store/drafts.ts";
import { Link } from "../../worker-extension/link.ts";
import { requestOf, TASK, temporaryStore } from "../support/operations.js";

function draft() {
  const folder = temporaryStore().folder(randomUUID());
  return { folder, claim: createDraft(folder, "session", ownIdentity()) };
}

test("a worker of a later protocol version ends its operation with that reason", async () => {
  const { folder, claim } = draft();
  const owner = new Owner(folder, claim, undefined);
  await owner.submit(requestOf(folder.id, { queued: true }), TASK);
  await dial(claim.socket, credentialsOf(folder), v.any(), (channel) => {
    channel.send({ type: "hello", protocol: 3, whatever: "it has by then" });
    return () => undefined;
  });
  expect(owner.snapshot.operation.end.cause).toMatchObject({
    reason: "incompatible",
    message: expect.stringMatching(/version 3/),
  });
});

test("a worker that its owner cannot understand stops reconnecting", async () => {
  const { folder, claim } = draft();
  let connections = 0;
  const accept = () => {
    connections++;
    return () => undefined;
  };
  onTestFinished(serve(claim.socket, credentialsOf(folder), v.never(), accept, expect.unreachable));
  const link = new Link(folder);
  link.introduce({ type: "hello" });
  await link.maintain(expect.unreachable);
  expect(connections).toBe(10);
});
