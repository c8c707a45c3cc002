// A topic's settings, with its own before those that it inherits.

import { get } from "../../core/api.js";
import { h } from "../../core/dom.js";
import { duration, size } from "../../core/format.js";
import { badge, muted } from "../../parts/blocks.js";
import { loaded } from "../../parts/states.js";
import { Table } from "../../parts/table.js";

const LARGEST_LONG = "9223372036854775807";
/** In the order of precedence. */
const SOURCES = new Map([
  ["topic", "This topic"],
  ["broker", "The broker"],
  ["cluster", "The cluster"],
  ["file", "Properties file"],
  ["other", "Other"],
  ["default", "Default"],
]);

export function settingsTable(name) {
  const table = new Table({
    label: "Settings",
    sortBy: 2,
    search: { label: "Filter settings", text: (setting) => setting.name },
    columns: [
      {
        title: "Setting",
        look: "wrapping",
        cell: ({ name }) => h("span.mono", name),
        sort: ({ name }) => name,
      },
      { title: "Value", look: "wide", cell: value },
      {
        title: "Set by",
        look: "minor",
        cell: source,
        sort: (setting) => [...SOURCES.keys()].indexOf(setting.source),
      },
    ],
  });
  return loaded(
    () => get("settings", { name }),
    (settings) => h("div.card", table.show(settings)),
  );
}

function source(setting) {
  const text = SOURCES.get(setting.source);
  return setting.source === "topic" ? badge("accent", text) : muted(text);
}

function value(setting) {
  if (!setting.value) return muted(setting.is_sensitive ? "Hidden" : "Not set");
  const gloss = meaning(setting);
  return [h("span.mono", { title: setting.value }, setting.value), gloss && h("span.gloss", gloss)];
}

function meaning({ name, value }) {
  if (value === LARGEST_LONG || (value === "-1" && name.startsWith("retention."))) return "no limit";
  if (!(Number(value) >= 1000)) return null;
  if (name.endsWith(".ms")) return duration(Number(value));
  return name.endsWith(".bytes") ? size(value) : null;
}
