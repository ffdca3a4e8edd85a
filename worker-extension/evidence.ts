import type { Usage as PiUsage } from "@earendil-works/pi-ai";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { clip, oneLine } from "../src/base/plain.ts";
import type { Mask } from "../src/base/secrets.ts";
import { CHECK_TOOL } from "../src/operation/configuration.ts";
import {
  addUsage,
  type Evidence,
  MAX_EVIDENCE_ENTRIES,
  NO_EVIDENCE,
  type Progress,
  type Usage,
} from "../src/operation/evidence.ts";
import { textOf } from "../src/pi/messages.ts";
import { toolPath } from "../src/pi/paths.ts";

const RECENT_MESSAGES = 3;
/** How often a stream that changes nothing else is reported. */
const SIGN_OF_LIFE_MS = 2000;
const LINE_CHARS = 160;
/** Enough to hold the whole of any secret that begins within a line. */
const MASKED_CHARS = 8192;
const MAX_PATH_CHARS = 1000;

/** Counts what the worker does, in bounded space. */
export class EvidenceCollector {
  readonly #evidence: Evidence = structuredClone(NO_EVIDENCE);
  readonly #onChange: () => void;
  readonly #mask: Mask;
  #activity = "starting";
  #activeAtMs = Date.now();
  #messages: string[] = [];

  constructor(mask: Mask, onChange: () => void) {
    this.#mask = mask;
    this.#onChange = onChange;
  }

  get evidence(): Evidence {
    return this.#evidence;
  }

  get progress(): Progress {
    return {
      evidence: this.#evidence,
      activity: this.#activity,
      messages: this.#messages,
      activeAtMs: this.#activeAtMs,
    };
  }

  /** While `isChecking`, a call is Pions' own, and is shown and not counted. */
  observe(pi: ExtensionAPI, isChecking: () => boolean): void {
    pi.on("turn_start", () => this.setActivity("thinking"));
    pi.on("message_update", () => this.#noteSignOfLife());
    pi.on("tool_execution_update", () => this.#noteSignOfLife());
    pi.on("message_end", ({ message }) => {
      if (message.role === "toolResult") this.#spend(message.usage);
      if (message.role !== "assistant") return;
      this.#evidence.turns++;
      this.#remember(message.errorMessage ?? textOf(message));
      this.#spend(message.usage);
    });
    pi.on("session_compact", ({ compactionEntry }) => this.#spend(compactionEntry.usage));
    pi.on("tool_execution_start", ({ toolName, args }) => {
      const { toolCalls } = this.#evidence;
      const name = clip(toolName, 100);
      const calls = Object.hasOwn(toolCalls, name) ? (toolCalls[name] ?? 0) : 0;
      const isWorkers = toolName !== CHECK_TOOL && !isChecking();
      if (isWorkers && (calls > 0 || this.#hasRoom(Object.keys(toolCalls)))) toolCalls[name] = calls + 1;
      const subject = Object.values(args ?? {}).find((value) => typeof value === "string");
      this.setActivity(`${isWorkers ? name : "check"} ${subject ?? ""}`);
      this.#remember(this.#activity);
    });
    pi.on("tool_result", ({ toolName, input, isError }, { cwd }) => {
      if (isError || (toolName !== "write" && toolName !== "edit") || typeof input.path !== "string") return;
      const path = clip(toolPath(cwd, input.path), MAX_PATH_CHARS);
      const { filesWritten } = this.#evidence;
      if (!filesWritten.includes(path) && this.#hasRoom(filesWritten)) filesWritten.push(path);
    });
  }

  setActivity(activity: string): void {
    this.#activity = this.#line(activity);
    this.#activeAtMs = Date.now();
    this.#onChange();
  }

  guardActed(guard: string, action: string): void {
    if (this.#hasRoom(this.#evidence.guards)) this.#evidence.guards.push({ guard, action: oneLine(action, 300) });
    this.#onChange();
  }

  childSpent(usage: Usage): void {
    this.#evidence.childUsage = addUsage(this.#evidence.childUsage, usage);
    this.#onChange();
  }

  #noteSignOfLife(): void {
    if (Date.now() - this.#activeAtMs < SIGN_OF_LIFE_MS) return;
    this.#activeAtMs = Date.now();
    this.#onChange();
  }

  #spend(usage: PiUsage | undefined): void {
    if (usage) this.#evidence.usage = addUsage(this.#evidence.usage, { ...usage, costUsd: usage.cost.total });
    this.#onChange();
  }

  #remember(text: string): void {
    if (text) this.#messages = [...this.#messages, this.#line(text)].slice(-RECENT_MESSAGES);
  }

  #line(text: string): string {
    return oneLine(this.#mask(text.slice(0, MASKED_CHARS)), LINE_CHARS);
  }

  #hasRoom(list: readonly unknown[]): boolean {
    if (list.length >= MAX_EVIDENCE_ENTRIES) this.#evidence.omitted++;
    return list.length < MAX_EVIDENCE_ENTRIES;
  }
}
