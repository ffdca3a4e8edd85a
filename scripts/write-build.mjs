// Puts a build on disk, while other builds may be doing the same and Pions may be running from an earlier one.
import { createHash, randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** A Pi that stays open through this many updates must be restarted before it can launch a worker. */
const MAX_KEPT_BUILDS = 10;

function replaceFile(folder, { path, content, isProgram }) {
  const target = join(folder, path);
  const staged = `${target}.${randomUUID()}`;
  mkdirSync(dirname(target), { recursive: true });
  try {
    writeFileSync(staged, content, { mode: isProgram ? 0o755 : 0o644 });
    renameSync(staged, target);
  } finally {
    rmSync(staged, { force: true });
  }
}

function idOf(files) {
  const hash = createHash("sha256");
  for (const { path, content } of files) hash.update(path).update(content);
  return hash.digest("hex").slice(0, 16);
}

function removeOldest(keptBuilds, currentId) {
  const writtenAtMs = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const earlierIds = readdirSync(keptBuilds).filter((id) => id !== currentId);
  const builds = earlierIds.map((id) => join(keptBuilds, id));
  builds.sort((a, b) => writtenAtMs(b) - writtenAtMs(a));
  for (const path of builds.slice(MAX_KEPT_BUILDS - 1)) rmSync(path, { recursive: true, force: true });
}

/** `pi update` deletes all that git does not track, except for .git itself. src/process/programs.ts runs this copy. */
function keepInGitFolder(root, id, files) {
  const isClone = statSync(join(root, ".git"), { throwIfNoEntry: false })?.isDirectory();
  if (!isClone) return;
  const keptBuilds = join(root, ".git", "pions-builds");
  try {
    for (const file of files) replaceFile(join(keptBuilds, id), file);
    removeOldest(keptBuilds, id);
  } catch (error) {
    // Some sandboxes make .git read-only. Pions then runs from dist/.
    if (!["EROFS", "EACCES", "EPERM"].includes(error.code)) throw error;
    console.warn(`Could not keep the build in ${keptBuilds} (${error.code}), so an update may fail running workers.`);
  }
}

/** `build-id` comes last, so whoever finds it finds a whole build. */
export function writeBuild(root, files) {
  const id = idOf(files);
  keepInGitFolder(root, id, files);
  for (const file of [...files, { path: "build-id", content: id }]) replaceFile(join(root, "dist"), file);
}
