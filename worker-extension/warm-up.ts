import { once } from "node:events";
import { createServer } from "node:http";
import type { Api, Model } from "@earendil-works/pi-ai";
import { streamSimple } from "@earendil-works/pi-ai/compat";
import { getMarkdownTheme } from "@earendil-works/pi-coding-agent";
import { Markdown, visibleWidth } from "@earendil-works/pi-tui";

/** The APIs whose clients are known to send everything through the `fetch` that they are given. */
const WARMABLE = ["openai-completions", "openai-responses", "anthropic-messages"];
/** V8 compiles a pattern on its second use, and once for each width of character. */
const SAMPLES = ["A `first` line.", "A *second* line.\n\n- and more", "A “third” line.", "A “fourth” line."];
/** What footers and spinners are made of. Measuring the first such character compiles large Unicode patterns. */
const SYMBOLS = "·×↑↓•⠋⠙✓●─";

/** Does the first-time work of a turn while the caller is still writing the task. */
export async function warmUp(model: Model<Api> | undefined): Promise<void> {
  for (const sample of SAMPLES) new Markdown(sample, 1, 0, getMarkdownTheme()).render(80);
  for (const symbol of SYMBOLS) visibleWidth(symbol);
  if (model && WARMABLE.includes(model.api)) await warmProvider(model);
}

function isLoopbackProxied(): boolean {
  const { no_proxy, NO_PROXY } = process.env;
  const exempt = (no_proxy ?? NO_PROXY ?? "").split(/[,\s]/);
  return Object.keys(process.env).some((name) => /^https?_proxy$/i.test(name)) && !exempt.includes("127.0.0.1");
}

/** One request, with no credentials, to a server inside this process. Nothing reaches the provider. */
async function warmProvider(model: Model<Api>): Promise<void> {
  const server = createServer((request, response) => {
    response.writeHead(200, { "content-type": "text/event-stream", connection: "close" });
    request.resume().on("end", () => response.end("data: {}\n\n"));
  });
  try {
    await once(server.listen(0, "127.0.0.1"), "listening");
    const address = server.address();
    const baseUrl = `http://127.0.0.1:${typeof address === "object" ? address?.port : address}`;
    const isProxied = isLoopbackProxied();
    const toSelf: typeof fetch = async (_url, init) =>
      isProxied ? new Response("", { status: 400 }) : fetch(baseUrl, init);
    const context = { messages: [{ role: "user" as const, content: "", timestamp: 0 }] };
    await streamSimple({ ...model, baseUrl, headers: undefined }, context, {
      apiKey: "none",
      fetch: toSelf,
      maxRetries: 0,
    }).result();
  } finally {
    server.close();
  }
}
