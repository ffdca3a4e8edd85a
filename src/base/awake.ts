// Time for which the machine slept, or this process was suspended, counts toward no limit. Whether Node's own timers
// count it differs between systems, so it is found as the gaps in a slow tick.
const TICK_MS = 2000;
/** A busy machine can be this late without having slept. */
const SLACK_MS = 3000;

let sleptMs = 0;
let lastTickMs = 0;
let ticker: NodeJS.Timeout | undefined;
let timers = 0;

function tick(): void {
  const nowMs = performance.now();
  const lateMs = nowMs - lastTickMs - TICK_MS;
  if (ticker && lateMs > SLACK_MS) sleptMs += lateMs;
  lastTickMs = nowMs;
}

/** A clock that stands still during any sleep that begins while one of the timers below is set. */
export function awakeMs(): number {
  tick();
  return performance.now() - sleptMs;
}

/** Like `setTimeout`. Gives the function that calls it off. */
export function afterAwake(delayMs: number, then: () => void): () => void {
  tick();
  timers++;
  ticker ??= setInterval(tick, TICK_MS).unref();
  let timer: NodeJS.Timeout | undefined;

  const cancel = (): void => {
    if (!timer) return;
    clearTimeout(timer);
    timer = undefined;
    timers--;
    if (timers > 0) return;
    clearInterval(ticker);
    ticker = undefined;
  };
  const arm = (ms: number): void => {
    const dueMs = awakeMs() + ms;
    const sleptBeforeMs = sleptMs;
    timer = setTimeout(() => {
      const leftMs = dueMs - awakeMs();
      if (sleptMs > sleptBeforeMs && leftMs > 0) return arm(leftMs);
      cancel();
      then();
    }, ms);
  };
  arm(delayMs);
  return cancel;
}
