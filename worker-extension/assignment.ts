import { EventEmitter } from "node:events";
import { firstBytes } from "../src/base/plain.ts";
import { type Mask, maskOf } from "../src/base/secrets.ts";
import type { ResolvedConfig } from "../src/operation/configuration.ts";
import type { Block, Cause, DialogAnswer, Message, Report } from "../src/operation/events.ts";
import type { Verdict } from "../src/operation/evidence.ts";
import { MAX_MESSAGE_BYTES } from "../src/operation/limits.ts";
import { knownSecrets } from "../src/pi/credentials.ts";
import type { Hello, Start, ToWorker } from "../src/protocol/messages.ts";
import type { OperationFolder } from "../src/store/layout.ts";
import { Answer, type Outcome } from "./answer.ts";
import { EvidenceCollector } from "./evidence.ts";
import { Link } from "./link.ts";
import { trackOffspring } from "./offspring.ts";

const PROGRESS_DELAY_MS = 25;

type Unnumbered<Kind> = Kind extends unknown ? Omit<Kind, "report"> : never;

/** A worker's operation, as far as the worker knows it. It touches no Pi object, so it outlives a `/reload`. */
export class Assignment {
  readonly folder: OperationFolder;
  readonly config: ResolvedConfig;
  /** Pi's side listens here while its session is open. After `change`, it looks at what there is to do. */
  readonly events = new EventEmitter<{ change: []; standby: []; block: [Block | undefined] }>();
  readonly answer = new Answer();
  mask: Mask = maskOf(knownSecrets());
  readonly tally = new EvidenceCollector(
    (text) => this.mask(text),
    () => this.#scheduleProgress(),
  );
  /** Messages that the worker has taken, and so must put to the model before it may settle. */
  inbox: Message[] = [];
  /** What the owner asked for. The task itself goes to Pi at most once. */
  start: Start | undefined;
  phase: "waiting" | "beginning" | "working" | "settled" = "waiting";
  begunAtMs: number | undefined;
  dismissed = false;
  hasFailed = false;
  verdicts: Verdict[] = [];
  reminders = 0;
  /** Why the worker is to stop short of an answer. */
  halt: Cause | undefined;
  /** Set while it wraps up after reaching a limit. */
  overLimit: { cause: Cause; limit: string; toldAtTurn?: number } | undefined;

  readonly #link: Link;
  readonly #taken = new Set<string>();
  readonly #noteServices: () => void;
  /** Oldest first, each with what takes an answer to it from the caller's Pi. */
  readonly #blocks = new Map<Block, ((answer: DialogAnswer) => void) | undefined>();
  #reportedBlock: Block | undefined;
  #reportedBlockNumber = 0;
  #reports = 0;
  #connected = false;
  #progressTimer: NodeJS.Timeout | undefined;

  constructor(folder: OperationFolder, config: ResolvedConfig) {
    this.folder = folder;
    this.config = config;
    this.#link = new Link(folder);
    this.#noteServices = trackOffspring(folder);
  }

  get block(): Block | undefined {
    return this.#reportedBlock;
  }

  connect(hello: () => Hello): void {
    if (this.#connected) return;
    this.#connected = true;
    void this.#link.maintain(hello(), (message) => this.#receive(message)).then(() => this.#receive({ type: "exit" }));
  }

  report(report: Unnumbered<Report>): void {
    if (!this.start || this.phase === "settled") return;
    this.#link.send({ type: "report", report: { ...report, report: ++this.#reports } });
  }

  /** Takes these out of the inbox, for the model to get at once. */
  deliver(messages: readonly Message[]): string[] {
    this.inbox = this.inbox.filter((message) => !messages.includes(message));
    for (const { id } of messages) if (this.#taken.has(id)) this.report({ type: "delivered", messageId: id });
    return messages.map(({ text }) => text);
  }

  /** Pi has taken the task up. */
  begin(): void {
    if (this.phase !== "beginning") return;
    this.phase = "working";
    this.begunAtMs = performance.now();
    this.report({ type: "started" });
    this.events.emit("change");
  }

  /** Sets or, with no text, lifts one reason for being blocked. The newest reason is the one reported. */
  setBlock(cause: Block["cause"], text?: string): void {
    const existing = [...this.#blocks.keys()].find((block) => block.cause === cause);
    if (text === undefined && existing) this.#blocks.delete(existing);
    if (text !== undefined && !existing)
      this.#blocks.set({ cause, text: firstBytes(this.mask(text), MAX_MESSAGE_BYTES) }, undefined);
    this.#reportBlock();
  }

  /** Gives the function to call when the dialog has closed. */
  openDialog(block: Block, onAnswer: (answer: DialogAnswer) => void): () => void {
    this.#blocks.set(block, onAnswer);
    this.#reportBlock();
    return () => {
      this.#blocks.delete(block);
      this.#reportBlock();
    };
  }

  #reportBlock(): void {
    const block = [...this.#blocks.keys()].at(-1);
    if (!this.start || this.phase === "settled" || block === this.#reportedBlock) return;
    this.#reportedBlock = block;
    this.#sendProgress();
    this.report(block ? { type: "blocked", ...block } : { type: "resumed" });
    this.#reportedBlockNumber = this.#reports;
    this.events.emit("block", block);
  }

  settle({ text, failure }: Outcome): void {
    if (this.phase === "settled" || this.dismissed) return;
    this.phase = "settled";
    this.#noteServices();
    this.hasFailed = failure !== undefined;
    clearTimeout(this.#progressTimer);
    this.#link.send(
      { type: "settled", failure, verdicts: this.verdicts, evidence: this.tally.evidence },
      Buffer.from(text),
    );
  }

  #receive(message: ToWorker): void {
    if (message.type === "standby") return void this.events.emit("standby");
    if (message.type === "answer" && this.#reportedBlock && message.block === this.#reportedBlockNumber) {
      return this.#blocks.get(this.#reportedBlock)?.(message);
    }
    if (message.type === "start") {
      this.start ??= message;
      this.#reportBlock();
    }
    if (message.type === "exit") {
      if (this.dismissed) return;
      this.dismissed = true;
      if (this.phase === "working") this.#sendProgress();
    }
    // A worker that is about to stop leaves a message to become a follow-up.
    const isEnding = this.phase === "settled" || this.halt !== undefined || this.overLimit !== undefined;
    if (message.type === "message" && !isEnding && !this.#taken.has(message.message.id)) {
      this.#taken.add(message.message.id);
      this.inbox.push(message.message);
      this.report({ type: "taken", messageId: message.message.id });
    }
    this.events.emit("change");
  }

  #scheduleProgress(): void {
    if (this.phase === "working") this.#progressTimer ??= setTimeout(() => this.#sendProgress(), PROGRESS_DELAY_MS);
  }

  #sendProgress(): void {
    clearTimeout(this.#progressTimer);
    this.#progressTimer = undefined;
    this.#link.send({ type: "progress", progress: this.tally.progress });
  }
}
