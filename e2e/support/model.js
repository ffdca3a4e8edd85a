import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

const textOf = (content) =>
  typeof content === "string" ? content : (content ?? []).map((part) => part.text ?? "").join("");

/** A step that calls one tool. */
export const call = (name, args = {}) => ({ calls: [[name, args]] });
export const bash = (command, more) => call("bash", { command, ...more });

/** A step that keeps its request waiting. `reached` resolves with the request, and `open` lets the step answer. */
export function gate(step = "done") {
  const [arrival, opening] = [Promise.withResolvers(), Promise.withResolvers()];
  const held = async (request) => {
    arrival.resolve(request);
    await opening.promise;
    return step;
  };
  return Object.assign(held, { reached: arrival.promise, open: opening.resolve });
}

/**
 * A scripted model behind an OpenAI-compatible endpoint on loopback. It is no language model.
 *
 * `script(prompt, ...steps)` answers the requests that follow that user message, one step each. A step is a text,
 * `{ text, thinking, calls, finish, usage, writingMs, heldBack }`, `{ status, error, headers }`, `{ stalls: true }`, or a function of the request that
 * gives one of those. Without a step left, a worker's request is answered with `answer: <its task>`.
 * The last `heldBack` characters of a call's arguments come after `writingMs`.
 */
export class ScriptedModel extends EventEmitter {
  requests = [];
  keepsRequests = true;
  /** Answers requests without tools, which are Pi's and Pions' summaries. */
  summarise = () => "A summary.";
  fallback = (request) => (request.isWorker ? `answer: ${request.users.at(-1)}` : "ok");
  #scripts = new Map();
  #calls = 0;
  #server = createServer((request, response) => this.#serve(request, response).catch(() => response.destroy()));

  async start() {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${this.#server.address().port}/v1`;
    return this;
  }

  stop() {
    this.#server.close();
    this.#server.closeAllConnections();
  }

  script(prompt, ...steps) {
    this.#scripts.set(prompt, steps);
    return prompt;
  }

  get workerRequests() {
    return this.requests.filter(({ isWorker }) => isWorker);
  }

  get parentRequests() {
    return this.requests.filter(({ isWorker, tools }) => !isWorker && tools.length > 0);
  }

  /** The first request, past or future, that satisfies `holds`. */
  async request(holds) {
    for (let found = this.requests.find(holds); ; ) {
      if (found) return found;
      found = (await once(this, "request")).find(holds);
    }
  }

  async #serve(incoming, response) {
    const body = await json(incoming);
    const said = (...roles) =>
      body.messages.filter(({ role }) => roles.includes(role)).map(({ content }) => textOf(content));
    const system = said("system", "developer").join("\n");
    const tools = (body.tools ?? []).map((tool) => tool.function.name);
    const request = {
      atMs: performance.now(),
      bytes: Number(incoming.headers["content-length"]),
      authorization: incoming.headers.authorization,
      body,
      system,
      tools,
      users: said("user"),
      results: said("tool"),
      last: textOf(body.messages.at(-1).content),
      isWorker: tools.includes("ask_caller"),
    };
    if (this.keepsRequests) this.requests.push(request);
    this.emit("request", request);

    const steps = this.#scripts.get(request.users.findLast((text) => this.#scripts.has(text)));
    let step = tools.length === 0 ? this.summarise : (steps?.shift() ?? this.fallback);
    while (typeof step === "function") step = await step(request);
    await this.#answer(response, typeof step === "string" ? { text: step } : step);
  }

  async #answer(
    response,
    { text, thinking, calls = [], finish, usage, writingMs = 0, heldBack = 2, status, error, headers, stalls },
  ) {
    if (status) {
      response.writeHead(status, { "content-type": "application/json", ...headers });
      return response.end(JSON.stringify({ error: { message: error } }));
    }
    response.writeHead(200, { "content-type": "text/event-stream" });
    while (stalls && !response.destroyed) {
      response.write(": keep-alive\n\n");
      await sleep(100);
    }
    const send = (delta, more, finish_reason = null) =>
      response.write(
        `data: ${JSON.stringify({ id: "scripted", choices: [{ index: 0, delta, finish_reason }], ...more })}\n\n`,
      );
    if (thinking) send({ reasoning_content: thinking });
    if (text) send({ content: text });
    for (const [index, [name, args]] of calls.entries()) {
      const written = JSON.stringify(args);
      const cut = writingMs === 0 ? written.length : written.length - heldBack;
      send({
        tool_calls: [{ index, id: `call_${++this.#calls}`, type: "function", function: { name, arguments: "" } }],
      });
      send({ tool_calls: [{ index, function: { arguments: written.slice(0, cut) } }] });
      if (writingMs === 0) continue;
      await (typeof writingMs === "function" ? writingMs() : sleep(writingMs));
      send({ tool_calls: [{ index, function: { arguments: written.slice(cut) } }] });
    }
    const counts = { prompt_tokens: usage?.input ?? 100, completion_tokens: usage?.output ?? 10 };
    send({}, { usage: counts }, finish ?? (calls.length > 0 ? "tool_calls" : "stop"));
    response.end("data: [DONE]\n\n");
  }
}
