// The cluster at a glance: its size, its traffic, what is wrong, and where the load is.

import { h, patch } from "../../core/dom.js";
import { compact, counted, integer, ranges, rate, size, sum } from "../../core/format.js";
import { monitor } from "../../core/monitor.js";
import { groupHref, href } from "../../core/router.js";
import { card, figure, heading, muted, opener, status } from "../../parts/blocks.js";
import { Chart, sparkline } from "../../parts/chart.js";
import { empty, live } from "../../parts/states.js";
import { Table, numberColumn } from "../../parts/table.js";
import { createTopicButton } from "../topics/create.js";
import { trafficCharts } from "../topics/traffic.js";
import { findingsCard } from "./findings.js";

const LEADERS_SHOWN = 5;

export function overviewView({ signal }) {
  const summary = h("span");
  const figures = h("dl.card.figures");
  const [topics, brokers] = [busiestTopics(), brokerTable()];
  const content = [
    figures,
    h("div.columns", trafficCharts(signal), lagChart(signal)),
    findingsCard(signal),
    h("div.columns.roomy", card("Busiest topics", all("topics"), topics.element), furthestBehind(signal)),
    card("Brokers", null, brokers.element),
  ];

  function update(cluster) {
    const own = cluster.topics.filter((topic) => !topic.internal);
    patch(summary, cluster.id && ["Cluster ", h("code", cluster.id)]);
    patch(figures, clusterFigures(cluster, own));
    // Of equally busy topics, the fullest are the most telling.
    const byRecords = own.toSorted((a, b) => b.records - a.records);
    topics.show(leaders(byRecords, (topic) => monitor.recordsIn.latest(topic.name) ?? 0));
    brokers.show(cluster.brokers);
  }

  return [heading("Overview", summary), live(monitor.cluster, signal, content, update)];
}

const all = (section) => h("a", { href: href(section) }, `All ${section}`);

const leaders = (rows, score) => rows.toSorted((a, b) => score(b) - score(a)).slice(0, LEADERS_SHOWN);

function clusterFigures({ brokers, brokers_down: down, topics }, own) {
  const groups = monitor.groups.value;
  const queues = groups?.filter((group) => group.kind === "share").length;
  return [
    figure("Brokers", integer(brokers.length), down.length > 0 ? outage(down) : replication(topics)),
    figure(
      "Topics",
      integer(own.length),
      counted(
        sum(own, (topic) => topic.partitions),
        "partition",
      ),
    ),
    figure("Groups", integer(groups && groups.length - queues), groups && `and ${counted(queues, "queue")}`),
    figure("Records", compact(sum(own, (topic) => topic.records)), "within retention"),
    figure("On disk", size(sum(brokers, (broker) => broker.bytes)), "in all replicas"),
  ];
}

const outage = (down) =>
  status("bad", down.length === 1 ? `Node ${down[0]} is down` : `Nodes ${ranges(down)} are down`);

function replication(topics) {
  const offline = sum(topics, (topic) => topic.offline);
  const behind = sum(topics, (topic) => topic.under_replicated);
  if (offline > 0) return status("bad", `${counted(offline, "partition")} offline`);
  return behind > 0
    ? status("warn", `${integer(behind)} under-replicated`)
    : status("good", "Replicas in sync");
}

function lagChart(signal) {
  const chart = new Chart({ title: "Consumer lag", hue: "amber", format: compact });
  monitor.groups.watch(({ error }) => chart.show(monitor.lag.series(), error?.message), signal);
  return chart.element;
}

function busiestTopics() {
  return new Table({
    label: "Busiest topics",
    sortBy: 2,
    columns: [
      { title: "Topic", look: "wide", cell: ({ name }) => opener(href("topics", name), name) },
      { title: "Trend", cell: ({ name }) => sparkline(monitor.recordsIn, name, "teal") },
      numberColumn("Records in", ({ name }) => monitor.recordsIn.latest(name), rate),
    ],
    empty: () =>
      empty("topics", "No topics yet", "Create one, or let a producer do it.", createTopicButton()),
  });
}

function furthestBehind(signal) {
  const table = new Table({
    label: "Furthest behind",
    sortBy: 2,
    columns: [
      { title: "Group or queue", look: "wide", cell: (group) => opener(groupHref(group), group.name) },
      { title: "Trend", cell: ({ name }) => sparkline(monitor.lag, name, "amber") },
      numberColumn("Lag", (group) => group.lag),
    ],
    empty: () => empty("groups", "Nobody is reading yet", "A consumer appears here once it joins a group."),
  });
  const update = (groups) => table.show(leaders(groups, (group) => Number(group.lag)));
  return card("Furthest behind", all("groups"), live(monitor.groups, signal, table.element, update));
}

function brokerTable() {
  return new Table({
    label: "Brokers",
    columns: [
      { title: "Node", cell: (broker) => h("strong", broker.id), sort: (broker) => broker.id },
      { title: "Address", look: "wide", cell: (broker) => h("span.mono", broker.address) },
      { title: "Rack", look: "minor", cell: (broker) => broker.rack ?? muted("–") },
      numberColumn("Leaders", (broker) => broker.leaders),
      numberColumn("Replicas", (broker) => broker.replicas, integer, "minor"),
      numberColumn("On disk", (broker) => broker.bytes, size, "minor"),
      numberColumn("Free", (broker) => broker.free_bytes, size, "minor"),
    ],
  });
}
