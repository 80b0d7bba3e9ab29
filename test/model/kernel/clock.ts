/** Virtual time, which passes only when somebody says so. */
export class Clock {
  now = 1000;
  /** In the order in which they are due. */
  #alarms = [];

  get nextAt() {
    return this.#alarms[0]?.at ?? Number.POSITIVE_INFINITY;
  }

  /** After 0 ms is at once, and after Infinity is never. */
  after(ms, action) {
    if (ms === 0) action();
    if (ms === 0 || ms === Number.POSITIVE_INFINITY) return;
    const at = this.now + ms;
    this.#alarms.splice(this.#alarms.findLastIndex((it) => it.at <= at) + 1, 0, { at, action });
  }

  /** Lets time pass until `time`, or until something happens that makes `isDone`. */
  runUntil(time, isDone = () => false) {
    while (!isDone() && this.#alarms.length > 0 && this.nextAt <= time) {
      const { at, action } = this.#alarms.shift();
      this.now = Math.max(this.now, at);
      action();
    }
    if (!isDone()) this.now = Math.max(this.now, time);
  }

  pass(ms) {
    this.runUntil(this.now + ms);
  }
}
