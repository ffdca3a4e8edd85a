import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFile, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { basename, dirname, join } from "node:path";
import { ROOT } from "./sandbox.js";

const readJson = (path) => JSON.parse(readFileSync(join(ROOT, path), "utf8"));

/** pnpm needs a latest version, and holds back what was published lately. */
function packument(name, versions) {
  const time = Object.fromEntries(versions.map(([version]) => [version, "2020-01-01T00:00:00.000Z"]));
  return { name, "dist-tags": { latest: versions[0][0] }, time, versions: Object.fromEntries(versions) };
}

/**
 * Everything that an install fetches, on loopback: a git repository at `/team/pions.git`, and an npm registry of the
 * packages that are installed here. Its tarballs are packed anew, so they do not have the lock file's digests.
 */
export async function serveOrigin(repository) {
  const installed = Object.keys(readJson("package-lock.json").packages)
    .filter((path) => path && existsSync(join(ROOT, path, "package.json")))
    .map((path) => ({ path, manifest: readJson(join(path, "package.json")) }));

  const server = createServer((request, response) => {
    const path = decodeURIComponent(new URL(request.url, url).pathname).slice(1);
    const [, inRepository] = /^team\/pions(?:\.git)?(\/.*)/.exec(path) ?? [];
    if (inRepository)
      return readFile(join(repository, ".git", inRepository), (error, bytes) =>
        response.writeHead(error ? 404 : 200).end(bytes),
      );

    const tarballOf = ({ manifest }) => `${manifest.name}/-/${basename(manifest.name)}-${manifest.version}.tgz`;
    const packed = installed.find((candidate) => tarballOf(candidate) === path);
    if (packed) {
      const folder = join(ROOT, packed.path);
      return spawn("tar", [
        "-c",
        "--exclude=win32-*",
        "--exclude=node_modules",
        "-C",
        dirname(folder),
        basename(folder),
      ]).stdout.pipe(response);
    }
    const versions = installed
      .filter(({ manifest }) => manifest.name === path)
      .map((found) => [found.manifest.version, { ...found.manifest, dist: { tarball: `${url}/${tarballOf(found)}` } }]);
    if (versions.length === 0) return response.writeHead(404).end("{}");
    response.end(JSON.stringify(packument(path, versions)));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  return { url, close: () => void server.close() };
}
