import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";

/** A real Pi in RPC mode, whose model does what the test scripts. */
export class RpcPi extends EventEmitter {
  events = [];
  stderr = "";
  #model;

  constructor(model, args, options) {
    super();
    this.#model = model;
    this.child = spawn(process.execPath, args, options);
    this.exited = once(this.child, "close");
    this.child.stdin.on("error", () => this.child.stdin.destroy());
    this.child.stderr.on("data", (text) => {
      this.stderr += text;
    });
    let partial = "";
    this.child.stdout.setEncoding("utf8").on("data", (text) => {
      const lines = text.split("\n");
      lines[0] = partial + lines[0];
      partial = lines.pop();
      for (const line of lines) this.events.push({ ...JSON.parse(line), atMs: performance.now() });
      this.emit("events");
    });
    void this.exited.then(() => {
      this.hasExited = true;
      this.emit("events");
    });
  }

  /** The first event from position `from` on that satisfies `holds`. */
  async event(holds, from = 0) {
    for (let index = from; ; index++) {
      while (index >= this.events.length) {
        if (this.hasExited) throw new Error(`Pi exited: ${this.stderr}`);
        await once(this, "events");
      }
      if (holds(this.events[index])) return this.events[index];
    }
  }

  write(message) {
    this.child.stdin.write(`${JSON.stringify(message)}\n`);
  }

  async send(type, fields) {
    const [id, from] = [randomUUID(), this.events.length];
    this.write({ id, type, ...fields });
    const response = await this.event((event) => event.type === "response" && event.id === id, from);
    if (!response.success) throw new Error(response.error);
    return response.data;
  }

  /** Prompts, has the model take these steps, and gives the tools' results once the run has settled. */
  async prompt(...steps) {
    const from = this.events.length;
    const message = this.#model.script(`prompt ${randomUUID()}`, ...steps);
    await this.send("prompt", { message, streamingBehavior: "followUp" });
    const begun = await this.event(
      (event) => event.type === "message_end" && event.message.content?.[0]?.text === message,
      from,
    );
    const settled = await this.event((event) => event.type === "agent_settled", this.events.indexOf(begun, from));
    return this.events
      .slice(from, this.events.indexOf(settled, from))
      .filter((event) => event.type === "message_end" && event.message.role === "toolResult")
      .map(({ message: { content, details, isError } }) => {
        const texts = content.map((part) => part.text);
        return { ...details, isError, texts, text: texts[0], all: texts.join("\n") };
      });
  }

  async call(name, args = {}, more) {
    return (await this.prompt({ calls: [[name, args]], ...more }))[0];
  }

  async background(task, more) {
    const { operationId, all } = await this.call("pions_background", { task, ...more });
    if (!operationId) throw new Error(all);
    return operationId;
  }

  /** Runs a slash command and gives what it said. */
  async command(message) {
    const from = this.events.length;
    await this.send("prompt", { message });
    return this.notifications(from).join("\n");
  }

  /** Answers every dialog with what `reply` gives for it, and gives the list that collects their titles. */
  answerDialogs(reply) {
    const titles = [];
    let seen = this.events.length;
    this.on("events", () => {
      for (const event of this.events.slice(seen)) {
        if (!["select", "confirm", "input"].includes(event.method)) continue;
        titles.push([event.title, event.message].filter(Boolean).join("\n"));
        this.write({ type: "extension_ui_response", id: event.id, ...reply(event) });
      }
      seen = this.events.length;
    });
    return titles;
  }

  notifications(from = 0) {
    return this.events
      .slice(from)
      .filter(({ method }) => method === "notify")
      .map(({ message }) => message);
  }

  get statusLine() {
    return this.events.findLast(({ method, statusKey }) => method === "setStatus" && statusKey === "pions")?.statusText;
  }

  async entries() {
    return (await this.send("get_entries")).entries;
  }

  async notices(customType = "pions-notice") {
    return (await this.entries()).filter((entry) => entry.customType === customType);
  }

  async sessionFile() {
    return (await this.send("get_state")).sessionFile;
  }

  async quit() {
    this.child.stdin.end();
    await this.exited;
  }

  async kill() {
    this.child.kill("SIGKILL");
    await this.exited;
  }
}
