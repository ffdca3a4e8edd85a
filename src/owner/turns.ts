/** Runs steps one at a time, in the order in which they were given. A step must never wait for a later one. */
export class Turns {
  #last: Promise<unknown> = Promise.resolve();

  /** A step's failure goes to whoever gave it, and holds up no other. */
  take<Value>(step: () => Value | Promise<Value>): Promise<Value> {
    const outcome = this.#last.then(step);
    this.#last = Promise.allSettled([outcome]);
    return outcome;
  }

  /** Resolves once the steps given so far are over. */
  async settled(): Promise<void> {
    await this.#last;
  }
}
