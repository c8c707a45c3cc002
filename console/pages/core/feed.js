// A value that is loaded again and again while the tab is visible.

/** A slow answer stretches the pause, so that the console never keeps a large cluster busy. */
const REST_FACTOR = 4;
const LONGEST_STRETCH_MS = 30_000;

export class Feed {
  /** The last answer. It outlasts a failure. */
  value;
  /** Why the last attempt failed, if it did. */
  error;
  #load;
  #pauseMs;
  #listeners = new Set();
  #wake = () => {};
  #isStale = false;

  constructor(load, pauseMs) {
    this.#load = load;
    this.#pauseMs = pauseMs;
  }

  /** Calls `listener` now and after each attempt, until `signal` aborts. */
  watch(listener, signal) {
    this.#listeners.add(listener);
    signal?.addEventListener("abort", () => this.#listeners.delete(listener));
    listener(this);
  }

  refresh() {
    this.#isStale = true;
    this.#wake();
  }

  start(signal) {
    document.addEventListener("visibilitychange", () => this.#wake(), { signal });
    this.#run(signal);
    return this;
  }

  async #run(signal) {
    while (!signal?.aborted) {
      const began = performance.now();
      this.#isStale = false;
      if (!document.hidden) await this.#attempt(signal);
      const stretch = Math.min((performance.now() - began) * REST_FACTOR, LONGEST_STRETCH_MS);
      if (!this.#isStale && !signal?.aborted) await this.#rest(Math.max(this.#pauseMs, stretch));
    }
  }

  async #attempt(signal) {
    const { value, reason } = (await Promise.allSettled([this.#load(signal)]))[0];
    if (signal?.aborted) return;
    this.value = value ?? this.value;
    this.error = reason;
    this.#listeners.forEach((listener) => listener(this));
  }

  #rest(ms) {
    return new Promise((resolve) => {
      this.#wake = resolve;
      setTimeout(resolve, ms);
    });
  }
}
