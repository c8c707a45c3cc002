// A table that sorts and filters any number of rows, and draws one page of them.

import { h, patch } from "../core/dom.js";
import { integer } from "../core/format.js";
import { searchBox } from "./fields.js";
import { icon } from "./icons.js";
import { empty } from "./states.js";

const PAGE_ROWS = 50;
const collator = new Intl.Collator("en", { numeric: true });

/**
 * A column has a `title` and a `cell(row)`. It may have a `sort(row)`, and a `look`: number, wide or minor (left
 * out on a narrow screen). The table gets a filter if `search` has a `label` and a `text(row)`.
 */
export class Table {
  #options;
  #rows = [];
  #page = 0;
  #order;
  #filter;
  #headers;
  #body = h("tbody");
  #grid;
  #nothing = h("div");
  #range = h("span");
  #turners = [this.#turner("left", "Previous page", -1), this.#turner("right", "Next page", 1)];
  #pager = h("footer.pager", this.#range, this.#turners);

  constructor(options) {
    const { label, columns, search, tools, sortBy = 0 } = options;
    this.#options = options;
    this.#order = firstOrder(columns[sortBy]);
    this.#headers = columns.map((column) => this.#header(column));
    const table = h("table", { "aria-label": label }, h("thead", h("tr", this.#headers)), this.#body);
    this.#grid = h("div.scroller", table);
    this.#filter = search && searchBox(search.label, { oninput: () => this.#turnTo(0) });
    const toolbar = search && h("div.toolbar", this.#filter.element, tools);
    this.element = h("div.table", toolbar, this.#grid, this.#nothing, this.#pager);
    this.#body.addEventListener("click", followRow);
  }

  show(rows) {
    this.#rows = rows;
    this.#turnTo(this.#page);
    return this.element;
  }

  #header(column) {
    const sort = () => {
      const { column: current, sign } = this.#order;
      this.#order = column === current ? { column, sign: -sign } : firstOrder(column);
      this.#turnTo(0);
    };
    const title = column.sort ? h("button", { type: "button", onclick: sort }, column.title) : column.title;
    return h("th", { scope: "col", class: column.look }, title);
  }

  #turner(iconName, label, step) {
    const onclick = () => this.#turnTo(this.#page + step);
    return h("button.plain", { type: "button", "aria-label": label, onclick }, icon(iconName));
  }

  #turnTo(page) {
    const rows = this.#chosenRows();
    const lastPage = Math.max(Math.ceil(rows.length / PAGE_ROWS) - 1, 0);
    this.#page = Math.max(Math.min(page, lastPage), 0);
    const first = this.#page * PAGE_ROWS;
    const shown = rows.slice(first, first + PAGE_ROWS);
    this.#drawRows(shown);
    this.#drawOrder();
    this.#grid.hidden = rows.length === 0;
    patch(this.#nothing, rows.length === 0 && this.#emptyState());
    this.#pager.hidden = lastPage === 0;
    patch(this.#range, `${integer(first + 1)}–${integer(first + shown.length)} of ${integer(rows.length)}`);
    this.#turners[0].ariaDisabled = String(this.#page === 0);
    this.#turners[1].ariaDisabled = String(this.#page === lastPage);
  }

  #chosenRows() {
    const text = this.#filter?.input.value.trim().toLowerCase();
    const matches = (row) => !text || this.#options.search.text(row).toLowerCase().includes(text);
    const { column, sign } = this.#order;
    const keyed = this.#rows.filter(matches).map((row) => [column.sort(row), row]);
    return keyed.sort(([a], [b]) => sign * compare(a, b)).map(([, row]) => row);
  }

  #drawRows(rows) {
    const focused = this.#body.contains(document.activeElement) && document.activeElement;
    rows.forEach((row, index) => {
      const cells = this.#options.columns.map((column) =>
        h("td", { class: column.look }, [column.cell(row)]),
      );
      patch(this.#body.rows[index] ?? this.#body.insertRow(), cells);
    });
    while (this.#body.rows.length > rows.length) this.#body.deleteRow(-1);
    // The focus follows a row that new figures have moved.
    if (focused && !focused.isConnected) {
      [...this.#body.querySelectorAll("a")].find((link) => link.href === focused.href)?.focus();
    }
  }

  #drawOrder() {
    const direction = this.#order.sign > 0 ? "ascending" : "descending";
    this.#options.columns.forEach((column, index) => {
      this.#headers[index].ariaSort = column === this.#order.column ? direction : null;
    });
  }

  #emptyState() {
    if (this.#rows.length === 0) return this.#options.empty?.();
    return empty("search", "Nothing matches", "Try a shorter part of the name, or clear the filter.");
  }
}

/** Figures start with the largest. */
const firstOrder = (column) => ({ column, sign: /number/.test(column.look) ? -1 : 1 });

function compare(a, b) {
  return typeof a === "string" ? collator.compare(a, b) : a - b;
}

/** A click anywhere in a row opens it, unless it was meant for a link or selected some text. */
export function followRow(event) {
  if (event.target.closest("a, button") || !getSelection().isCollapsed) return;
  const opener = event.target.closest("tr")?.querySelector(".opener");
  opener?.focus();
  opener?.click();
}

/** A column of figures. Those that are not known sort last. */
export function numberColumn(title, value, format = integer, look = "") {
  return {
    title,
    look: `number ${look}`,
    cell: (row) => format(value(row)),
    sort: (row) => Number(value(row) ?? -1),
  };
}
