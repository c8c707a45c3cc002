// The last minutes of one figure, for each of many names. Charts draw from it.

export const KEPT_MS = 15 * 60_000;

/** Where thousands of names have a figure, the history is shorter. */
const MOST_FIGURES = 500_000;

export class History {
  /** Oldest first. Zeros are left out, since most of 10,000 topics are idle. */
  #samples = [];

  /** `entries` are pairs of a name and its figure. */
  add(at, entries) {
    const values = new Map(entries.filter(([, value]) => value > 0));
    const total = [...values.values()].reduce((sum, value) => sum + value, 0);
    this.#samples.push({ at, values, total });
    const kept = this.#samples.filter((sample) => sample.at >= at - KEPT_MS);
    this.#samples = kept.slice(-Math.ceil(MOST_FIGURES / (values.size + 1)));
  }

  /** Points for one name, or for the sum of all. */
  series(name, count = Infinity) {
    return this.#samples.slice(-count).map(({ at, values, total }) => {
      return { at, value: name === undefined ? total : (values.get(name) ?? 0) };
    });
  }

  latest(name) {
    return this.series(name, 1)[0]?.value;
  }
}

/** A history of how fast counters grow, per second. */
export class Rates extends History {
  #counts = [];
  #spanMs;

  /** Each rate is an average over about `spanMs`, which evens out counters that move in steps. */
  constructor(spanMs) {
    super();
    this.#spanMs = spanMs;
  }

  count(at, entries) {
    while (this.#counts[1]?.at <= at - this.#spanMs) this.#counts.shift();
    const known = entries.filter(([, count]) => count !== null);
    const earlier = this.#counts[0];
    this.#counts.push({ at, byName: new Map(known) });
    if (!earlier || at <= earlier.at) return;
    const growth = (name, count) => Number(BigInt(count) - BigInt(earlier.byName.get(name) ?? count));
    this.add(
      at,
      known.map(([name, count]) => [name, (growth(name, count) * 1000) / (at - earlier.at)]),
    );
  }
}
