// A topic's partitions: where their replicas are, and which offsets they hold.

import { h } from "../../core/dom.js";
import { integer, size } from "../../core/format.js";
import { href } from "../../core/router.js";
import { opener, status } from "../../parts/blocks.js";
import { Table, numberColumn } from "../../parts/table.js";

export function partitionTable(topic) {
  const records = ({ index }) =>
    opener(href("topics", topic, "records", { partition: index }), String(index));
  return new Table({
    label: "Partitions",
    columns: [
      { title: "Partition", cell: records, sort: ({ index }) => index },
      {
        title: "Health",
        look: "minor",
        cell: (row) => status(...health(row)),
        sort: (row) => health(row)[0],
      },
      {
        title: "Leader",
        cell: ({ leader }) => leader ?? status("bad", "None"),
        sort: ({ leader }) => leader ?? -1,
      },
      { title: "Replicas", look: "wide", cell: replicas },
      numberColumn("Start offset", (row) => row.start, integer, "minor"),
      numberColumn("End offset", (row) => row.end),
      numberColumn("Size", (row) => row.bytes, size, "minor"),
    ],
  });
}

function health({ leader, replicas, in_sync }) {
  if (leader === null) return ["bad", "Offline"];
  return in_sync.length < replicas.length ? ["warn", "Under-replicated"] : ["good", "In sync"];
}

function replicas({ leader, replicas, in_sync }) {
  return replicas.map((node) => {
    if (!in_sync.includes(node)) return h("span.chip.warn", `${node}: out of sync`);
    return h(node === leader ? "span.chip.accent" : "span.chip", node);
  });
}
