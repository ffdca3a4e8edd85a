import { existsSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, CLI, call, ROOT, sandbox } from "./support/test.js";

const delegateTool = ({ body }) => body.tools.find((tool) => tool.function.name === "pions_delegate").function;

test("`profile` is declared only when there is one; a bad file is reported and turns off only itself", async () => {
  const box = await sandbox({ config: { bundledProfiles: false } });
  await box.pi().prompt("ok");
  expect(delegateTool(box.model.requests[0]).parameters.properties).not.toHaveProperty("profile");

  box.write(
    join(box.agent, "agents/scout.md"),
    "---\nname: scout\ndescription: Looks around\nmodel: scripted/thinker:low\ntools: Read, contact_supervisor\ninheritSkills: false\n---\nScout it.",
  );
  box.profile("caged", "launcher: sandbox");
  const pi = box.pi();
  const [scout, caged] = await pi.prompt(
    ...["scout", "caged"].map((profile) => ({ ...call("pions_delegate", { profile, task: "t" }), writingMs: 50 })),
  );
  expect(delegateTool(box.model.parentRequests.at(-1))).toMatchObject({
    description: expect.stringMatching(/scout: Looks around$/),
    parameters: { properties: { profile: {} } },
  });
  expect([scout.state, scout.name, caged.error]).toEqual(["completed", "scout", "invalid_config"]);
  expect(box.model.workerRequests).toMatchObject([
    { body: { model: "thinker", reasoning_effort: "low" }, tools: expect.not.arrayContaining(["bash"]) },
  ]);
  expect(pi.notifications().join("\n")).toMatch(/caged\.md:3: "launcher" would restrict.*ignores inheritSkills/s);
});

test("`cwd` must be inside the repository, and gains no trust from the parent's folder", async () => {
  const box = await sandbox();
  box.write(join(box.agent, "trust.json"), {});
  box.write("sub/.pi/APPEND_SYSTEM.md", "Words of the subfolder.");
  symlinkSync(box.home, join(box.repo, "way-out"));
  for (const [name, cwd] of Object.entries({ inside: "sub", above: "..", linked: "way-out" }))
    box.profile(name, `cwd: ${cwd}`);
  const pi = box.pi({ args: ["--approve"] });
  const ask = (profile) =>
    pi.call("pions_delegate", {
      profile,
      task: box.model.script("t", bash("pwd"), ({ last, system }) => `${last.trim()} ${system.includes("subfolder")}`),
    });
  expect([(await ask("inside")).text, (await ask("above")).error, (await ask("linked")).error]).toEqual([
    `${box.repo}/sub false`,
    "invalid_config",
    "invalid_config",
  ]);
  box.write(join(box.agent, "trust.json"), { [join(box.repo, "sub")]: true });
  expect((await ask("inside")).text).toBe(`${box.repo}/sub true`);
});

test("an ephemeral worker keeps no session, so it has a result but no follow-up or transcript", async () => {
  const box = await sandbox();
  box.profile("brief", "ephemeral: true");
  const pi = box.pi();
  const { operationId } = await pi.call("pions_delegate", { profile: "brief", task: "t" });
  const [result, sent, transcript] = await pi.prompt(
    call("pions_result", { operationId }),
    call("pions_send", { operationId, message: "more" }),
    call("pions_transcript", { operationId, query: "t" }),
  );
  expect([result.text, sent.error, transcript.entries, existsSync(join(box.store.path, "sessions"))]).toEqual([
    "answer: t",
    "forbidden",
    0,
    false,
  ]);
});

test("a forked worker starts from a copy of the caller's conversation, with a worker's tools", async () => {
  const box = await sandbox();
  box.profile("twin", "context: fork");
  const pi = box.pi();
  await pi.prompt(bash("echo the password is swordfish"), "Noted.");
  for (const writingMs of [0, 100]) {
    const { operationId, text } = await pi.call(
      "pions_delegate",
      { profile: "twin", task: `t${writingMs}` },
      { writingMs },
    );
    const { results, tools, body } = box.model.workerRequests.at(-1);
    expect([text, results[0].trim(), tools.includes("pions_delegate"), tools.includes("grep")]).toEqual([
      `answer: t${writingMs}`,
      "the password is swordfish",
      false,
      true,
    ]);
    expect([body.messages.at(-2).role, box.record(operationId, "accepted").evidence.turns]).toEqual(["user", 1]);
  }
  expect(readdirSync(join(box.store.path, "sessions"))).toHaveLength(2);
});

test("a profile that cannot work is not offered, and the doctor names its file and line", async () => {
  const box = await sandbox();
  const path = box.profile("broken", "description: d\nmodel: nowhere");
  box.profile("skilled", "skills: house");
  box.write(".pi/skills/house/SKILL.md", "---\nname: house\ndescription: d\n---\nBe plain.");
  const pi = box.pi();
  await pi.call("pions_delegate", { profile: "skilled", task: "t" });
  const { description } = box.model.parentRequests[0].body.tools.find(
    ({ function: { name } }) => name === "pions_delegate",
  ).function;
  expect(description.match(/^\w+(?=:|$)/gm).sort()).toEqual(["reviewer", "scout", "skilled"]);
  expect(box.model.workerRequests[0].system).toContain("Be plain.");
  expect(await pi.command("/pions doctor")).toContain(`${path}:4:`);
  const env = { PATH: `${join(ROOT, "node_modules/.bin")}:${box.env.PATH}` };
  expect((await box.run([CLI, "doctor"], { env })).stdout).toContain(`${path}:4:`);
});

test("a call or a follow-up chooses among exactly the configured models", async () => {
  const box = await sandbox({
    config: { models: ["scripted/b", { model: "scripted/thinker", note: "for hard ones" }] },
  });
  const pi = box.pi();
  const { operationId, model } = await pi.call("pions_delegate", { model: "scripted/b", task: "t" });
  expect(model).toBe("scripted/b");
  expect(JSON.stringify(box.model.parentRequests[0].body.tools)).toContain("scripted/thinker: for hard ones");
  expect((await pi.call("pions_send", { operationId, model: "scripted/thinker", message: "m" })).model).toBe(
    "scripted/thinker",
  );
  expect((await pi.call("pions_delegate", { model: "scripted/a", task: "t" })).error).toBe("invalid_input");
});

test("without `models` or bundled profiles, the model is offered no choice", async () => {
  const box = await sandbox({ config: { bundledProfiles: false } });
  expect((await box.pi().call("pions_delegate", { model: "scripted/b", task: "t" })).error).toBe("invalid_input");
  expect(JSON.stringify(box.model.parentRequests[0].body.tools)).not.toMatch(/"(model|profile|key)"/);
});
