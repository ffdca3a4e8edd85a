// What Pi loads. It is committed because Pi skips a missing entry file in silence, and it must load in any Pi.
import { createRequire } from "node:module";
import { type ExtensionAPI, type ExtensionContext, VERSION } from "@earendil-works/pi-coding-agent";

/** Node's own loader is much faster than Pi's. */
const load = createRequire(import.meta.url);

function findObstacle(): string | undefined {
  const failure = load("./scripts/ensure-built.cjs").ensureBuilt();
  return failure ?? load("./dist/bundles/pi-version.cjs").findPiObstacle(VERSION);
}

/** Throwing would keep Pi itself from starting. */
function stayOff(pi: ExtensionAPI, obstacle: string): void {
  const explain = async (_cause: unknown, ctx: ExtensionContext): Promise<void> => {
    if (ctx.hasUI) ctx.ui.notify(obstacle, "error");
    else console.error(obstacle);
  };
  pi.on("session_start", explain);
  pi.registerCommand("pions", { description: "Say why Pions is off", handler: explain });
}

export default async function pions(pi: ExtensionAPI): Promise<void> {
  const obstacle = findObstacle();
  if (obstacle) return stayOff(pi, obstacle);
  const { default: install } = await import("./dist/pions.ts");
  await install(pi);
}
