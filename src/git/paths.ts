/** `a/b/c` gives `a` and `a/b`. */
export function foldersAbove(path: string): string[] {
  const names = path.split("/");
  return names.slice(1).map((_, index) => names.slice(0, index + 1).join("/"));
}

export function isAtOrUnder(path: string, roots: ReadonlySet<string>): boolean {
  return roots.has(path) || foldersAbove(path).some((folder) => roots.has(folder));
}

export function isDependency(path: string): boolean {
  return path.split("/").includes("node_modules");
}

/** Git ends a path with a slash when it stands for a whole folder. */
export function withoutSlash(path: string): string {
  return path.replace(/\/$/, "");
}

export function sortedOnce(paths: Iterable<string>): string[] {
  return [...new Set(paths)].sort();
}

/** Whether a change to this file may mean that other packages are installed. */
export function listsPackages(path: string): boolean {
  return /(^|\/)(package(-lock)?\.json|pnpm-lock\.yaml|yarn\.lock|bun\.lockb?)$/.test(path);
}
