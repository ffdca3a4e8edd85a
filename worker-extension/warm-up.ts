import { once } from "node:events";
import { createServer } from "node:http";
import type { Api, Model } from "@earendil-works/pi-ai";
import { streamSimple } from "@earendil-works/pi-ai/compat";

/** The APIs whose clients are known to send everything through the `fetch` that they are given. */
const WARMABLE = ["openai-completions", "openai-responses", "anthropic-messages"];

/**
 * Loads the provider's module and the HTTP client while the caller is still writing the task, by one request
 * to a server inside this process. It has no credentials, and nothing reaches the provider.
 */
export async function warmUp(model: Model<Api> | undefined): Promise<void> {
  if (!model || !WARMABLE.includes(model.api)) return;
  const server = createServer((request, response) => {
    response.writeHead(200, { "content-type": "text/event-stream", connection: "close" });
    request.resume().on("end", () => response.end("data: {}\n\n"));
  });
  try {
    await once(server.listen(0, "127.0.0.1"), "listening");
    const address = server.address();
    const baseUrl = `http://127.0.0.1:${typeof address === "object" ? address?.port : address}`;
    const isProxied = Object.keys(process.env).some((name) => /^https?_proxy$/i.test(name));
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
