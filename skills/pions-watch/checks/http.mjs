// Usage: node http.mjs <url> [status]. Reports when the URL comes to answer with that status, or with any other one.
import { json } from "node:stream/consumers";

const [url, wanted] = process.argv.slice(2);
const { cursor } = await json(process.stdin);
const [changes, before] = (cursor ?? "0 none").split(" ");

// A server that is down is a status like any other, not a failed check.
const status = await fetch(new URL(url), { redirect: "manual", signal: AbortSignal.timeout(5000) }).then(
  (response) => response.body?.cancel().then(() => String(response.status)) ?? String(response.status),
  () => "unreachable",
);
const number = Number(changes) + (status === before ? 0 : 1);
const isNews = status !== before && (wanted === undefined || status === wanted);
const events = isNews ? [{ id: `${number}-${status}`, summary: `${url.slice(0, 400)} is ${status}` }] : [];
console.log(JSON.stringify({ state: "ok", events, cursor: `${number} ${status}` }));
