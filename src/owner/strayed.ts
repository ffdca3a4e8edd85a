import * as v from "valibot";
import { readIfPresent } from "../base/files.ts";
import { parseAs } from "../base/json.ts";
import { CheckoutWatch, changedSince } from "../git/watch.ts";
import { MAX_EVIDENCE_ENTRIES } from "../operation/evidence.ts";
import { readOperation, type Stored } from "../store/read.ts";
import { childrenOf } from "../store/summaries.ts";

/** The changes to a checkout that was off limits which the worker could not report itself. */
export async function findStrayed(stored: Stored): Promise<string[] | undefined> {
  const { folder, operation } = stored;
  const watches = parseAs(v.array(CheckoutWatch), readIfPresent(folder.file("watched.json"))) ?? [];
  const cutShort = await Promise.all(watches.map(changedSince));
  const ofChildren = childrenOf(stored).summaries.flatMap(({ operationId }) =>
    readOperation(folder.store.folder(operationId)).records.flatMap(({ event }) => {
      if (event.type === "ended") return event.strayed ?? [];
      return event.type === "strayed" && operation.request.resolved.offLimits?.includes(event.checkout)
        ? event.paths
        : [];
    }),
  );
  const paths = [...new Set([...cutShort.flat(), ...ofChildren])].slice(0, MAX_EVIDENCE_ENTRIES);
  return paths.length > 0 ? paths : undefined;
}
