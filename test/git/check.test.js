import { join } from "node:path";
import { expect, test } from "vitest";
import { checkCheckout } from "../../src/git/index.ts";
import { emptyFolder, executable, repository } from "./repository.js";

test("a folder inside a checkout leads to its top", async () => {
  const checkout = repository({ "src/a.txt": "a" });
  const top = await checkCheckout({ ...checkout, cwd: checkout.path("src") });
  expect(top.cwd).toBe(checkout.cwd);
});

test("a folder outside git is refused", async () => {
  await expect(checkCheckout(emptyFolder())).rejects.toThrow(/needs a git checkout.*not a git repository/);
});

test("a repository with no commit is refused", async () => {
  const folder = emptyFolder();
  folder.git("init");
  await expect(checkCheckout(folder)).rejects.toThrow("has no commit yet");
});

test("git older than 2.38 is refused", async () => {
  const folder = emptyFolder();
  folder.write({ "bin/git": executable("#!/bin/sh\necho git version 2.37.9\n") });
  await expect(checkCheckout({ ...folder, env: { PATH: folder.path("bin") } })).rejects.toThrow(/2\.38.*2\.37\.9/);
});

test("a machine without git is refused", async () => {
  const folder = emptyFolder();
  await expect(checkCheckout({ ...folder, env: { PATH: join(folder.home, "none") } })).rejects.toThrow(
    "not on the PATH",
  );
});

test.each([
  [{ files: 1, bytes: 100 }, "2 files"],
  [{ files: 100, bytes: 5 }, "MiB"],
])("uncommitted content past %o is refused", async (limit, message) => {
  const checkout = repository();
  checkout.write({ "a.txt": "edited", "new/b.txt": "new" });
  await expect(checkCheckout(checkout, limit)).rejects.toThrow(message);
});

test("ignored files do not count towards the limit", async () => {
  const checkout = repository({ ".gitignore": "dist\n" });
  checkout.write({ "dist/big": "large" });
  await expect(checkCheckout(checkout, { files: 0, bytes: 0 })).resolves.toBeDefined();
});
