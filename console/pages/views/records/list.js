// The rows of the record browser.

import { fill, h } from "../../core/dom.js";
import { integer, size, timestamp } from "../../core/format.js";
import { followRow } from "../../parts/table.js";
import { openRecord } from "./detail.js";
import { preview } from "./payload.js";

/** Rows beyond these drop off the far end. */
const MOST_ROWS = 500;
const HEADERS = [
  ["Time", "minor"],
  ["Partition", "number minor"],
  ["Offset", "number"],
  ["Key"],
  ["Value", "wide"],
  ["Size", "number minor"],
];

export class RecordList {
  #topic;
  #body = h("tbody", { onclick: followRow });

  constructor(topic) {
    this.#topic = topic;
    const headers = HEADERS.map(([title, look]) => h("th", { scope: "col", class: look }, title));
    this.element = h(
      "div.scroller",
      h("table.records", { "aria-label": "Records" }, h("thead", h("tr", headers)), this.#body),
    );
  }

  get length() {
    return this.#body.rows.length;
  }

  clear() {
    fill(this.#body);
    this.element.hidden = true;
  }

  append(records) {
    this.#body.append(...records.map((record) => this.#row(record, "tr")));
    this.#trim("firstChild");
  }

  prepend(records, { areFresh }) {
    this.#body.prepend(...records.map((record) => this.#row(record, areFresh ? "tr.fresh" : "tr")));
    this.#trim("lastChild");
  }

  #trim(end) {
    while (this.length > MOST_ROWS) this.#body[end].remove();
    this.element.hidden = this.length === 0;
  }

  #row({ partition, offset, timestamp: at, key, value }, selector) {
    const label = `Open offset ${offset} of partition ${partition}`;
    const onclick = () => openRecord({ topic: this.#topic, partition, offset });
    return h(
      selector,
      h("td.minor.muted", timestamp(at)),
      h("td.number.minor", partition),
      h("td.number", h("button.opener", { type: "button", "aria-label": label, onclick }, integer(offset))),
      h("td.key.mono", preview(key)),
      h("td.wide.mono", preview(value)),
      h("td.number.minor.muted", size(value?.size)),
    );
  }
}
