import { once } from "node:events";
import { createServer } from "node:http";

/** Stands for the internet, as a proxy and an npm registry on loopback. It notes every request and refuses it. */
export class Outside {
  requests = [];
  #server = createServer((request, response) => {
    this.requests.push(request.url);
    response.writeHead(404).end();
  }).on("connect", (request, socket) => {
    this.requests.push(request.url);
    socket.on("error", () => socket.destroy()).end("HTTP/1.1 403 Forbidden\r\n\r\n");
  });

  async start() {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    const url = `http://127.0.0.1:${this.#server.address().port}`;
    this.env = { HTTP_PROXY: url, HTTPS_PROXY: url, NO_PROXY: "127.0.0.1", npm_config_registry: url };
    return this;
  }

  stop() {
    this.#server.close();
    this.#server.closeAllConnections();
  }
}
