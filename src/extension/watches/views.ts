import { existsSync } from "node:fs";
import type { Theme } from "@earendil-works/pi-coding-agent";
import type { Component } from "@earendil-works/pi-tui";
import * as v from "valibot";
import { count, shellWord } from "../../base/figures.ts";
import { shortId } from "../../base/ids.ts";
import { parseJson } from "../../base/json.ts";
import { oneLine } from "../../base/plain.ts";
import { Refusal } from "../../base/refusal.ts";
import { parseInput } from "../tools/define.ts";
import { paintState } from "../views/lines.ts";
import type { PanelAction, PanelItem } from "../views/panel.ts";
import { card } from "../views/rows.ts";
import { logPathOf } from "./log.ts";
import { eventLine } from "./notice.ts";
import { WatchSpec } from "./spec.ts";
import type { Watch } from "./state.ts";
import { expiresAt } from "./state.ts";
import type { Watches } from "./watches.ts";

export const WATCH_VERBS = ["start", "list", "show", "stop", "resume"];
const USAGE = "Use /pions watch start <JSON>, list [all], show <id> [batch] [event], stop <id> or resume <id>.";
const RECENT_BATCHES = 10;
const CARD_LINES = 5;

export function watchLine(
  watches: Watches,
  watch: Watch,
  paint: (state: string, shown: string) => string = (_, shown) => shown,
): string {
  const status = watches.statusOf(watch);
  const events = watch.batches.reduce((sum, batch) => sum + batch.events.length, 0);
  const { name, mode, intervalSeconds } = watch.spec;
  const about = `watch ${JSON.stringify(oneLine(name, 60))} · ${mode}, every ${intervalSeconds} s · ${count(events, "event")}`;
  return `${shortId(watch.id)}  ${paint(status, status.padEnd(9))}  ${about}`;
}

export function listText(watches: Watches, withEnded: boolean): string {
  return (
    watches.registry
      .listed(withEnded)
      .map((watch) => watchLine(watches, watch))
      .join("\n") || "There are no watches."
  );
}

function scheduleLines(watches: Watches, watch: Watch): string[] {
  const { lastMs, nextMs } = watches.timesOf(watch);
  const at = (ms: number | undefined): string =>
    ms !== undefined && Number.isFinite(ms) ? new Date(ms).toISOString() : "none";
  const hasLog = watch.spec.logLevel !== "off" && existsSync(watch.spec.cwd ?? ".");
  return [
    `Last poll: ${at(lastMs)}`,
    `Next poll: ${at(nextMs)}`,
    `Deadline: ${at(expiresAt(watch))}`,
    `Log: ${hasLog ? logPathOf(watch) : "none"}`,
  ];
}

/** A watch, one of its batches, or one event with its data. Batches and events count from 1. */
export function statusText(watches: Watches, watch: Watch, batchNumber?: number, eventNumber?: number): string {
  const { spec, batches } = watch;
  if (batchNumber === undefined && eventNumber === undefined) {
    const problem = watches.problemOf(watch);
    const pending = watches.registry.pending(watch);
    const recent = batches
      .slice(-RECENT_BATCHES)
      .flatMap((batch) => [
        `Batch ${batches.indexOf(batch) + 1}, ${new Date(batch.at).toISOString()}, ${count(batch.events.length, "event")}${pending.includes(batch) ? ", undelivered" : ""}`,
        ...batch.events.slice(0, 1).map((event) => eventLine(event, false)),
      ]);
    const about = [
      `Purpose: ${spec.purpose}`,
      `Command: ${[spec.command, ...spec.args].map(shellWord).join(" ")}`,
      `Folder: ${spec.cwd}`,
      ...scheduleLines(watches, watch),
    ];
    return [
      watchLine(watches, watch),
      ...about.map((line) => oneLine(line, 1000)),
      ...(problem ? [`> ${oneLine(problem, 600)}`] : []),
      ...recent,
    ].join("\n");
  }
  const batch = batches[(batchNumber ?? batches.length) - 1];
  if (!batch) throw new Refusal("not_found", `The watch has no batch ${batchNumber ?? 1}; it has ${batches.length}.`);
  if (eventNumber === undefined) return batch.events.map((event) => eventLine(event, false)).join("\n");
  const event = batch.events[eventNumber - 1];
  if (!event) throw new Refusal("not_found", `That batch has no event ${eventNumber}; it has ${batch.events.length}.`);
  return eventLine(event, true);
}

export async function runWatchCommand(watches: Watches, args: string): Promise<string> {
  const [verb = "list", id, ...rest] = args.split(/\s+/).filter(Boolean);
  if (verb === "start") {
    const json = parseJson(args.slice(args.indexOf(verb) + verb.length));
    if (json === undefined)
      throw new Refusal(
        "invalid_input",
        'What follows "start" must be one JSON object, with "name", "purpose", "mode" and "command".',
      );
    return watchLine(watches, await watches.start(parseInput(WatchSpec, json)));
  }
  if (verb === "list" && (id === undefined || id === "all")) return listText(watches, id === "all");
  if (verb === "show" && id && rest.every((word) => /^\d+$/.test(word)))
    return statusText(watches, watches.registry.find(id), ...rest.map(Number));
  if (verb === "stop" && id) return watchLine(watches, await watches.stop(watches.registry.find(id)));
  if (verb === "resume" && id) return watchLine(watches, await watches.resume(watches.registry.find(id)));
  throw new Refusal("invalid_input", USAGE);
}

export function watchItems(watches: Watches): PanelItem[] {
  return watches.registry.listed(true).map((watch) => {
    const latest = (): Watch => watches.registry.find(watch.id);
    const stop: PanelAction = {
      key: "x",
      label: "stop",
      needs: "twice",
      run: async () => `It is ${(await watches.stop(latest())).end}.`,
    };
    const resume: PanelAction = {
      key: "r",
      label: "resume",
      run: async () => `It is ${watches.statusOf(await watches.resume(latest()))}.`,
    };
    const restart: PanelAction = {
      key: "r",
      label: "restart",
      run: async () => `Started as ${shortId((await watches.start(watch.spec)).id)}.`,
    };
    return {
      id: watch.id,
      actions: watches.registry.isLive(watch) ? [stop, ...(watch.pause ? [resume] : [])] : [restart],
      line: (theme) => watchLine(watches, watch, (state, shown) => paintState(theme, state, shown)),
      details: () => statusText(watches, watch).split("\n"),
    };
  });
}

const CardData = v.fallback(v.object({ lines: v.array(v.string()) }), { lines: [] });

export function watchCard(theme: Theme, details: unknown, expandedText: unknown): Component {
  const { lines } = v.parse(CardData, details);
  const summary = (): string[] => [
    `${theme.fg("toolTitle", theme.bold("watch"))} ${theme.fg("dim", count(lines.length, "event"))}`,
    ...lines.slice(0, CARD_LINES).map((line) => oneLine(line, 200)),
  ];
  return card(theme, summary, typeof expandedText === "string" ? expandedText : undefined);
}
