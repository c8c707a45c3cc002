// The controls of the record browser. Their state is kept in the address, so that a search can be shared.

import { h } from "../../core/dom.js";
import { localInput } from "../../core/format.js";
import { remember } from "../../core/router.js";
import { checkbox, digitsInput, searchBox, select, textInput, timeInput } from "../../parts/fields.js";

const STARTS = [
  ["newest", "Newest first"],
  ["oldest", "Oldest first"],
  ["offset", "From an offset"],
  ["time", "From a time"],
];
const TYPING_MS = 300;
const HOUR_MS = 3_600_000;

export class SearchForm {
  #inputs;
  #typing;

  /** `onSearch` is called when the visitor has chosen something else. */
  constructor({ query, signal }, onSearch, ...tools) {
    const filter = searchBox("Filter by key, value or header", {
      value: query.get("filter"),
      maxlength: 1000,
    });
    const committed = checkbox("Committed only", { checked: query.has("committed") });
    const [start, offset, time, partition] = [
      select(STARTS, query.get("start"), { "aria-label": "Start" }),
      digitsInput({ value: query.get("offset"), placeholder: "Offset", "aria-label": "Offset", size: 12 }),
      timeInput({
        value: localInput(Number(query.get("time") ?? Date.now() - HOUR_MS)),
        "aria-label": "Time",
        required: true,
      }),
      textInput({
        value: query.get("partition"),
        placeholder: "All partitions",
        "aria-label": "Partition",
        inputmode: "numeric",
        pattern: "[0-9]{1,9}",
        title: "A partition's number",
        size: 11,
      }),
    ];
    committed.element.title = "Leave out aborted transactions, and stop at the first open one";
    this.#inputs = { filter: filter.input, committed: committed.input, start, offset, time, partition };
    const oninput = () => {
      this.#showStart();
      clearTimeout(this.#typing);
      this.#typing = setTimeout(() => signal.aborted || this.#search(onSearch), TYPING_MS);
    };
    const controls = [
      filter.element,
      start,
      offset,
      time,
      partition,
      committed.element,
      h("div.actions", tools),
    ];
    this.element = h(
      "form.toolbar",
      { role: "search", oninput, onsubmit: (event) => event.preventDefault() },
      controls,
    );
    this.#showStart();
  }

  /** The API's terms for what is chosen. */
  get query() {
    const { filter, committed, start, offset, time, partition } = this.#inputs;
    const from = {
      offset: { offset: offset.value || "0" },
      time: { time: new Date(time.value).getTime() || 0 },
    };
    return {
      partition: partition.value ? Number(partition.value) : null,
      filter: filter.value,
      committed_only: committed.checked,
      newest_first: start.value === "newest",
      from: from[start.value] ?? "start",
    };
  }

  /** A tail shows the newest first. */
  startAtNewest() {
    this.#inputs.start.value = "newest";
    this.#showStart();
    this.#remember();
  }

  #showStart() {
    for (const name of ["offset", "time"]) {
      this.#inputs[name].hidden = this.#inputs[name].disabled = this.#inputs.start.value !== name;
    }
  }

  #search(onSearch) {
    if (!this.element.reportValidity()) return;
    this.#remember();
    onSearch();
  }

  #remember() {
    const { partition, filter, committed_only, newest_first, from } = this.query;
    const start = newest_first ? null : this.#inputs.start.value;
    remember({
      start,
      offset: from.offset,
      time: from.time,
      partition,
      filter,
      committed: committed_only || null,
    });
  }
}
