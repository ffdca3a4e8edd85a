import type { OperationChange } from "../../../bus.d.ts";
import { logFailure } from "../../base/diagnostics.ts";
import type { Snapshot } from "../../client/owned-here.ts";
import { resultOf } from "../../format/record.ts";
import { addUsage, tokensOf } from "../../operation/evidence.ts";
import { claimAnnouncement } from "../../store/announcers.ts";
import type { CallerSession } from "../session.ts";
import { USAGE_KIND, usageKey } from "./ledger.ts";
import { mannerOf } from "./manner.ts";
import { endKey, markTold, newsKey, noticeOf } from "./news.ts";

/** How long an ending waits for others to share its notice, while there are others to wait for. */
const GATHER_MS = 100;

/** Tells of a session's operations: other extensions by the event bus, its totals of their cost, its model by notices. */
export function announceOperations(session: CallerSession): void {
  const { pi, work, notices } = session;
  const { tracker } = work;
  let gathering: NodeJS.Timeout | undefined;
  const stopGathering = (): void => {
    clearTimeout(gathering);
    gathering = undefined;
    notices.deliverSoon();
  };

  work.events.on("operation", (snapshot, previous) => {
    const { request, state, end } = snapshot.operation;
    if (previous?.operation.state !== state) {
      pi.events.emit("pions:operation", {
        operationId: request.id,
        name: request.name,
        state,
        reason: end?.cause?.reason,
        result: resultOf(snapshot),
      } satisfies OperationChange);
    }
    if (end) addCost(session, snapshot);
    if (!newsKey(snapshot)) return;
    if (tracker.unfinished.every(newsKey)) stopGathering();
    else gathering ??= setTimeout(stopGathering, GATHER_MS);
  });

  const leftToAnotherPi = new Set<string>();
  const isOursToTell = ({ folder, operation }: Snapshot, key: string): boolean => {
    try {
      if (!leftToAnotherPi.has(key) && claimAnnouncement(folder, String(operation.block?.report ?? "end"))) return true;
    } catch (error) {
      logFailure("claim a notice", error);
      return true;
    }
    leftToAnotherPi.add(key);
    return false;
  };

  notices.add((told) => {
    const { notify } = session.caller;
    const due = tracker
      .open((id) => told.has(endKey(id)))
      .filter((snapshot) => {
        const key = newsKey(snapshot);
        return key !== undefined && !told.has(key);
      });
    // A prompt that is on its way will not wait for the gathering to end.
    if (notify === "off" || (gathering && notices.mayWake)) return undefined;
    const ours = due.filter((snapshot) => isOursToTell(snapshot, newsKey(snapshot) ?? ""));
    const manners = ours.map((snapshot) => mannerOf(snapshot, notify));
    // A notice that wakes the model goes last, since the others would have to wait for that turn to end.
    const manner = manners.find((candidate) => candidate !== "wake") ?? notify;
    const notice = noticeOf(
      ours.filter((_, index) => manners[index] === manner),
      manner,
    );
    return notice && { ...notice, onSent: () => markTold(work.store, notice.details.told) };
  });
}

function addCost({ pi, ledger, events }: CallerSession, { operation: { request, evidence } }: Snapshot): void {
  const spent = addUsage(evidence.usage, evidence.childUsage);
  if (tokensOf(spent) + spent.costUsd === 0 || ledger.read().has(usageKey(request.id))) return;
  const { costUsd, ...counts } = spent;
  const usage = {
    ...counts,
    totalTokens: tokensOf(spent),
    cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: costUsd },
  };
  const { provider, id: model } = request.resolved.model;
  pi.appendUsage({ kind: USAGE_KIND, provider, model, usage, note: request.id });
  events.emit("spent", spent);
}
