/** The first with `getPendingNamespaces`, which every delegation calls. */
export const MINIMUM_PI_VERSION = "1.10.0";

export const PI_UPDATE_ADVICE = "Run `npm install -g @earendil-works/pi-coding-agent@1.11.0`, or a later version.";

export function isBefore(version: string, least: string): boolean {
  return version.localeCompare(least, "en", { numeric: true }) < 0;
}

/** Why Pions does not run in this version of Pi, if it does not. */
export function findPiObstacle(version: string): string | undefined {
  if (!isBefore(version, MINIMUM_PI_VERSION)) return undefined;
  return `Pions needs Pi ${MINIMUM_PI_VERSION} or later, and this is Pi ${version}. ${PI_UPDATE_ADVICE}`;
}
