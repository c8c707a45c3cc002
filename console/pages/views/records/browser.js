// Pages through a topic's records, or follows its end. The node does each bounded scan; this keeps the place.

import { post } from "../../core/api.js";
import { fill, h } from "../../core/dom.js";
import { Feed } from "../../core/feed.js";
import { counted, integer } from "../../core/format.js";
import { button, status } from "../../parts/blocks.js";
import { icon } from "../../parts/icons.js";
import { empty, failure, loading, notice } from "../../parts/states.js";
import { RecordList } from "./list.js";
import { SearchForm } from "./search.js";

const TAIL_MS = 1000;

export const recordBrowser = (route) => new Browser(route).element;

class Browser {
  #route;
  #form;
  #list;
  #isTailing = false;
  #tailButton = button("play", "Tail", () => this.#toggleTail());
  #state = h("div");
  #progress = h("span", { role: "status" });
  #more = h("button.small", { type: "button", onclick: () => this.#loadPage() });
  #footer = h("footer.pager", this.#progress, this.#more);
  /** The current search: its `query`, its `last` answer, how many it has `scanned`, and the means to `stop` it. */
  #search;

  constructor(route) {
    this.#route = route;
    this.#list = new RecordList(route.name);
    const reload = h(
      "button",
      { type: "button", title: "Reload", "aria-label": "Reload", onclick: () => this.#begin() },
      icon("again"),
    );
    this.#form = new SearchForm(route, () => this.#begin(), reload, this.#tailButton);
    this.element = h("div.card", this.#form.element, this.#list.element, this.#state, this.#footer);
    route.signal.addEventListener("abort", () => this.#search.stop.abort());
    this.#begin();
  }

  #toggleTail() {
    if (this.#isTailing) {
      this.#search.stop.abort();
      this.#setTailing(false);
      fill(this.#progress, `Paused, with ${counted(this.#list.length, "record")} shown`);
      return;
    }
    this.#form.startAtNewest();
    this.#setTailing(true);
    this.#begin();
  }

  #setTailing(isTailing) {
    this.#isTailing = isTailing;
    this.#tailButton.classList.toggle("active", isTailing);
    fill(this.#tailButton, isTailing ? [icon("pause"), "Pause"] : [icon("play"), "Tail"]);
  }

  #begin() {
    this.#search?.stop.abort();
    const query = { topic: this.#route.name, ...this.#form.query };
    this.#search = { query, stop: new AbortController(), scanned: 0 };
    this.#list.clear();
    this.#footer.hidden = true;
    fill(this.#state, loading());
    if (!query.newest_first) this.#setTailing(false);
    if (this.#isTailing) this.#tail();
    else this.#loadPage();
  }

  async #loadPage() {
    const search = this.#search;
    const { query, last, stop } = search;
    if (search.isLoading) return;
    search.isLoading = true;
    fill(this.#more, "Reading…");
    const place = last && (query.newest_first ? { until: last.cursor } : { from: { offsets: last.cursor } });
    const [{ value: page, reason }] = await Promise.allSettled([
      post("records/scan", { ...query, ...place }, stop.signal),
    ]);
    search.isLoading = false;
    if (stop.signal.aborted) return;
    if (reason) {
      this.#footer.hidden = true;
      fill(
        this.#state,
        failure(reason, () => this.#loadPage()),
      );
      return;
    }
    search.last = page;
    search.scanned += page.scanned;
    this.#list.append(page.records);
    this.#describePage(search);
  }

  #describePage({ query, last, scanned }) {
    const shown = this.#list.length;
    const among = query.filter ? ` among ${integer(scanned)} read` : "";
    fill(this.#state, unreachable(last), shown === 0 && nothingFound(query, last));
    fill(this.#progress, `${counted(shown, "record")}${among}${remark(last)}`);
    fill(this.#more, query.filter ? "Search further" : query.newest_first ? "Show older" : "Show newer");
    this.#more.hidden = last.is_done;
    this.#footer.hidden = last.is_done && scanned === 0;
  }

  /** Each round takes the newest of what has arrived since the last, so a tail never falls behind. */
  #tail() {
    const { query, stop } = this.#search;
    let [ends, hasSkipped] = [undefined, false];
    const feed = new Feed(
      () => post("records/scan", { ...query, from: ends ? { offsets: ends } : "start" }, stop.signal),
      TAIL_MS,
    );
    feed.start(stop.signal).watch(({ value: page, error }) => {
      if (error) fill(this.#state, notice("bad", error.message));
      if (error || !page) return;
      this.#list.prepend(page.records, { areFresh: Boolean(ends) });
      hasSkipped ||= Boolean(ends) && !page.is_done;
      ends = { ...ends, ...page.ends };
      const waiting = empty("play", "Waiting for records", "They appear here as they are written.");
      fill(this.#state, unreachable(page), this.#list.length === 0 && waiting);
      fill(
        this.#progress,
        status(
          "good",
          hasSkipped ? "Live. Records arrive faster than they can be shown, so some are left out." : "Live",
        ),
      );
      this.#more.hidden = true;
      this.#footer.hidden = false;
    }, stop.signal);
  }
}

function remark({ is_done, is_order_rough }) {
  if (is_done) return ". There are no more.";
  return is_order_rough ? ". Across so many partitions, they are only roughly in order of time." : "";
}

function unreachable({ unreachable: count }) {
  return (
    count > 0 &&
    notice("warn", `${counted(count, "partition")} cannot be reached, so records may be missing.`)
  );
}

function nothingFound({ filter, from }, { is_done }) {
  if (!is_done)
    return empty(
      "search",
      "Nothing so far",
      "Each search reads a bounded part of the topic. You can go on from here.",
    );
  if (filter)
    return empty(
      "search",
      "No record matches",
      "The filter looks for its text in keys, values and headers, in any case.",
    );
  if (from !== "start") return empty("search", "No records from there on", "Choose an earlier start.");
  return empty("topics", "No records yet", "Produce one, or press Tail to watch them arrive.");
}
