// Every topic that the visitor may see.

import { h, patch } from "../../core/dom.js";
import { counted, integer, rate, size, sum } from "../../core/format.js";
import { monitor } from "../../core/monitor.js";
import { href } from "../../core/router.js";
import { heading, opener, status } from "../../parts/blocks.js";
import { sparkline } from "../../parts/chart.js";
import { checkbox } from "../../parts/fields.js";
import { empty, live } from "../../parts/states.js";
import { Table, numberColumn } from "../../parts/table.js";
import { createTopicButton } from "./create.js";

const COLUMNS = [
  {
    title: "Topic",
    look: "wide",
    cell: ({ name }) => opener(href("topics", name), name),
    sort: ({ name }) => name,
  },
  {
    title: "Health",
    look: "minor",
    cell: health,
    sort: (topic) => -topic.offline * 2 ** 20 - topic.under_replicated,
  },
  numberColumn("Partitions", (topic) => topic.partitions),
  numberColumn("Replicas", (topic) => topic.replicas, integer, "minor"),
  numberColumn("Records", (topic) => topic.records),
  numberColumn("Size", (topic) => topic.bytes, size, "minor"),
  numberColumn("Records in", ({ name }) => monitor.recordsIn.latest(name), rate, "minor"),
  { title: "Trend", look: "minor", cell: ({ name }) => sparkline(monitor.recordsIn, name, "teal") },
];

export function topicsView({ signal }) {
  const summary = h("span");
  const internal = checkbox("Show internal topics", { onchange: () => update(monitor.cluster.value) });
  const advice =
    "A topic is a log that producers append to and consumers read. You see those that your ACLs allow.";
  const table = new Table({
    label: "Topics",
    columns: COLUMNS,
    search: { label: "Filter topics", text: (topic) => topic.name },
    tools: internal.element,
    empty: () => empty("topics", "No topics yet", advice),
  });

  function update({ topics }) {
    const shown = topics.filter((topic) => internal.input.checked || !topic.internal);
    const partitions = sum(shown, (topic) => topic.partitions);
    patch(summary, `${counted(shown.length, "topic")} with ${counted(partitions, "partition")}`);
    table.show(shown);
  }

  const list = live(monitor.cluster, signal, h("div.card", table.element), update);
  return [heading("Topics", summary, createTopicButton()), list];
}

function health({ offline, under_replicated }) {
  if (offline > 0) return status("bad", `${integer(offline)} offline`);
  if (under_replicated > 0) return status("warn", `${integer(under_replicated)} under-replicated`);
  return status("good", "In sync");
}
