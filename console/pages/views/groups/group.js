// One group or queue: its lag over time, its place in each partition, and its members.

import { get } from "../../core/api.js";
import { h, patch } from "../../core/dom.js";
import { Feed } from "../../core/feed.js";
import { compact, counted, integer, ranges, visible } from "../../core/format.js";
import { SAMPLE_MS, monitor } from "../../core/monitor.js";
import { href } from "../../core/router.js";
import { button, card, factList, muted, namedHeading, opener } from "../../parts/blocks.js";
import { Chart } from "../../parts/chart.js";
import { empty, live } from "../../parts/states.js";
import { Table, numberColumn } from "../../parts/table.js";
import { groupState } from "./list.js";
import { openReset } from "./reset.js";

const KINDS = { classic: "Classic protocol", consumer: "Consumer protocol", share: "Share group" };

export function groupView(route) {
  const { name, signal } = route;
  const feed = new Feed(() => get("group", { name }, signal), SAMPLE_MS).start(signal);
  const summary = h("span");
  const reset = button("again", "Reset offsets", () => openReset(feed));
  reset.hidden = true;
  const lag = new Chart({ title: "Lag in records", hue: "amber", format: compact });
  monitor.groups.watch(() => lag.show(monitor.lag.series(name)), signal);
  const [partitions, members] = [partitionTable(route.section === "queues"), memberTable()];

  function update(group) {
    const clients = new Map(group.members.map((member) => [member.id, member.client_id]));
    reset.hidden = false;
    patch(summary, facts(group));
    partitions.show(group.partitions.map((row) => ({ ...row, client: clients.get(row.member) })));
    members.show(group.members);
  }

  const content = [
    lag.element,
    card("Partitions", null, partitions.element),
    card("Members", null, members.element),
  ];
  return [namedHeading(route, summary, reset), live(feed, signal, content, update)];
}

function facts(group) {
  return factList(
    groupState(group),
    KINDS[group.kind],
    counted(group.members.length, "member"),
    group.members.length > 0 && group.assignor && `Assigned by ${visible(group.assignor)}`,
    `Coordinated by node ${group.coordinator}`,
  );
}

function partitionTable(isQueue) {
  const unread = ({ topic, partition, committed }) => {
    return opener(href("topics", topic, "records", { partition, start: "offset", offset: committed }), topic);
  };
  const member = ({ client }) => (client ? visible(client) : muted("–"));
  return new Table({
    label: "Partitions",
    columns: [
      { title: "Topic", look: "bounded", cell: unread, sort: (row) => row.topic },
      { title: "Partition", look: isQueue && "wide", cell: (row) => row.partition },
      ...(isQueue ? [] : [{ title: "Member", look: "minor wide", cell: member }]),
      numberColumn(isQueue ? "Start offset" : "Committed", (row) => row.committed, integer, "minor"),
      numberColumn("End offset", (row) => row.end, integer, "minor"),
      numberColumn("Lag", (row) => row.lag),
    ],
    empty: () =>
      empty("topics", "No offsets yet", "Partitions appear here once they are assigned or have an offset."),
  });
}

function memberTable() {
  return new Table({
    label: "Members",
    columns: [
      {
        title: "Client",
        look: "bounded",
        cell: (member) => visible(member.client_id),
        sort: (member) => member.client_id,
      },
      { title: "Host", look: "minor", cell: (member) => h("span.mono", member.host.replace(/^\//, "")) },
      { title: "Assignment", look: "wide", cell: assignment },
      {
        title: "Member id",
        look: "minor bounded",
        cell: ({ id }) => h("span.mono.muted", { title: id }, visible(id)),
      },
    ],
    empty: () =>
      empty("groups", "No members", "No consumer has joined. A Beam or Flink job reads without joining."),
  });
}

function assignment(member) {
  const byTopic = [...Map.groupBy(member.assignment, (each) => each.topic)];
  const text = byTopic
    .map(([topic, all]) => `${topic} ${ranges(all.map((each) => each.partition))}`)
    .join("; ");
  return text ? h("span", { title: text }, visible(text)) : muted("Nothing");
}
