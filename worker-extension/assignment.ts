import { EventEmitter } from "node:events";
import { codeOf } from "../src/base/refusal.ts";
import { type Mask, maskOf } from "../src/base/secrets.ts";
import type { ResolvedConfig } from "../src/operation/configuration.ts";
import type { Block, Cause, DialogAnswer } from "../src/operation/events.ts";
import { causeOf } from "../src/operation/events.ts";
import type { Verdict } from "../src/operation/evidence.ts";
import { withFitting } from "../src/operation/fitting.ts";
import { knownSecrets } from "../src/pi/credentials.ts";
import type { Hello, ToWorker } from "../src/protocol/messages.ts";
import type { CallLine } from "../src/store/calls.ts";
import { callWriter } from "../src/store/calls.ts";
import type { OperationFolder } from "../src/store/layout.ts";
import { Answer } from "./answer.ts";
import { decide } from "./core/decide.ts";
import { type Effect, type Input, NEW_WORKER, type NewReport, type WorkerState } from "./core/state.ts";
import { EvidenceCollector } from "./evidence.ts";
import { Link } from "./link.ts";
import { trackOffspring } from "./offspring.ts";
import { Proof } from "./proof/proof.ts";
import { SeenFiles } from "./seen-files.ts";

const PROGRESS_DELAY_MS = 25;

/** The running Pi session, which a `/reload` replaces. */
export interface Session {
  isIdle(): boolean;
  willRunAgain(): boolean;
  /** Gets every effect that is not the owner's business. */
  perform(effect: Effect): void;
}

/** Feeds the worker's core, and carries out what it decides. It touches no Pi object, so it outlives a `/reload`. */
export class Assignment {
  readonly folder: OperationFolder;
  /** What the worker was launched with. */
  readonly bootConfig: ResolvedConfig;
  /** `change` follows every decision. */
  readonly events = new EventEmitter<{ change: []; standby: []; refit: [] }>();
  readonly answer = new Answer();
  readonly seenFiles = new SeenFiles();
  readonly proof = new Proof();
  readonly collector = new EvidenceCollector(
    (text) => this.mask(text),
    () => this.#scheduleProgress(),
  );
  /** The requirements' verdicts so far, and how often the worker was sent back to them. */
  readonly claims: { verdicts: Verdict[]; reminders: number } = { verdicts: [], reminders: 0 };

  readonly #link: Link;
  readonly #noteServices: () => void;
  readonly #writeCall: (line: CallLine) => void;
  readonly #answerTakers = new Map<number, (answer: string | DialogAnswer) => void>();
  #config: ResolvedConfig;
  #state = NEW_WORKER;
  #session: Session | undefined;
  #mask = maskOf(knownSecrets());
  #waits = 0;
  #isConnected = false;
  #hasFailed = false;
  #progressTimer: NodeJS.Timeout | undefined;

  constructor(folder: OperationFolder, config: ResolvedConfig) {
    this.folder = folder;
    this.bootConfig = config;
    this.#config = config;
    this.#link = new Link(folder);
    this.#writeCall = callWriter(folder);
    this.#noteServices = trackOffspring(folder);
  }

  /** Its fitting may change once, before the task. */
  get config(): ResolvedConfig {
    return this.#config;
  }

  get state(): WorkerState {
    return this.#state;
  }

  get hasFailed(): boolean {
    return this.#hasFailed;
  }

  readonly mask: Mask = (text) => this.#mask(text);

  learnSecret(secret: string): void {
    this.#mask = maskOf([...knownSecrets(), secret]);
  }

  connect(hello: () => Hello): void {
    if (this.#isConnected) return;
    this.#isConnected = true;
    this.introduce(hello());
    void this.#link.maintain((message) => this.#receive(message)).then(() => this.dispatch({ type: "dismiss" }));
  }

  introduce(hello: Hello): void {
    this.#link.introduce(hello);
  }

  openSession(session: Session): void {
    this.#session = session;
    this.dispatch({ type: "session_opened" });
  }

  closeSession(): void {
    this.#session = undefined;
    this.dispatch({ type: "session_closed" });
  }

  /** Gives the effects, for a hook that must return one of them to Pi. */
  dispatch(input: Input): readonly Effect[] {
    const session = this.#session;
    const facts = {
      isIdle: session?.isIdle() ?? true,
      willRunAgain: session?.willRunAgain() ?? false,
      hasAnswer: this.answer.isWhole && !this.#shortfall(),
      turns: this.collector.evidence.turns,
    };
    const { state, effects } = decide(this.#state, input, facts);
    this.#state = state;
    // Pi may call back into this while it performs an effect, so the reports of this decision leave before that.
    for (const effect of effects) this.#tellOwner(effect);
    for (const effect of effects) {
      if (effect.type === "end_wait") this.#answerTakers.get(effect.id)?.(effect.answer);
      else session?.perform(effect);
    }
    this.events.emit("change");
    return effects;
  }

  note(report: NewReport): void {
    this.dispatch({ type: "note", report });
  }

  /** A worker whose calls cannot be recorded makes no more of them. */
  recordCall(line: CallLine): void {
    try {
      this.#writeCall(line);
    } catch (error) {
      const message = `The worker could not record its tool calls (${codeOf(error)}). Make room, then follow up.`;
      this.dispatch({ type: "halt", cause: causeOf("write_failed", message) });
    }
  }

  /** Blocks the operation on a question or a dialog. Gives the function to call when the wait is over. */
  openWait(block: Block, takeAnswer: (answer: string | DialogAnswer) => void): () => void {
    const id = ++this.#waits;
    this.#answerTakers.set(id, takeAnswer);
    this.dispatch({ type: "wait_opened", wait: { id, block } });
    return () => {
      this.#answerTakers.delete(id);
      this.dispatch({ type: "wait_closed", id });
    };
  }

  #shortfall(): Cause | undefined {
    return this.proof.shortfall(this.#state.start ?? {}, this.answer.hasData);
  }

  #tellOwner(effect: Effect): void {
    if (effect.type === "settle") this.#settle(effect.cause, effect.keepsText);
    if (effect.type !== "report") return;
    if (effect.report.type === "blocked") this.#sendProgress();
    this.#link.send(effect);
  }

  #settle(cause: Cause | undefined, keepsText: boolean): void {
    const { text, failure = this.#shortfall() } = keepsText ? this.answer.outcome(cause) : { text: "", failure: cause };
    this.#hasFailed = failure !== undefined;
    this.#noteServices();
    clearTimeout(this.#progressTimer);
    const { verdicts } = this.claims;
    this.#link.send({ type: "settled", failure, verdicts, evidence: this.collector.evidence }, Buffer.from(text));
  }

  #receive(message: ToWorker): void {
    switch (message.type) {
      case "welcome":
        return;
      case "standby":
        this.events.emit("standby");
        return;
      case "refit":
        // An owner that takes over meanwhile asks again, and gets the hello that is on its way.
        if (this.#config !== this.bootConfig) return;
        this.#config = withFitting(this.#config, message.fitting);
        this.events.emit("refit");
        return;
      case "start":
        this.dispatch({ type: "start", start: message });
        return;
      case "exit":
        if (this.#state.phase === "working") this.#sendProgress();
        this.dispatch({ type: "dismiss" });
        return;
      default:
        this.dispatch(message);
    }
  }

  #scheduleProgress(): void {
    if (this.#state.phase === "working")
      this.#progressTimer ??= setTimeout(() => this.#sendProgress(), PROGRESS_DELAY_MS);
  }

  #sendProgress(): void {
    clearTimeout(this.#progressTimer);
    this.#progressTimer = undefined;
    this.#link.send({ type: "progress", progress: this.collector.progress });
  }
}
