// One topic: its figures, over tabs for its records, partitions, readers and settings.

import { get } from "../../core/api.js";
import { h, patch } from "../../core/dom.js";
import { Feed } from "../../core/feed.js";
import { counted, rate, size } from "../../core/format.js";
import { SAMPLE_MS, monitor } from "../../core/monitor.js";
import { button, factList, namedHeading, tabs } from "../../parts/blocks.js";
import { empty, live } from "../../parts/states.js";
import { groupTable } from "../groups/list.js";
import { recordBrowser } from "../records/browser.js";
import { openProduce } from "../records/produce.js";
import { partitionTable } from "./partitions.js";
import { settingsTable } from "./settings.js";
import { trafficCharts } from "./traffic.js";

export function topicView(route) {
  const { name, signal } = route;
  const produce = button("plus", "Produce a record", () => openProduce(name), "primary");
  const summary = h("span");
  monitor.cluster.watch(({ value }) => {
    const topic = value?.topics.find((each) => each.name === name);
    produce.hidden = !topic || topic.internal;
    patch(summary, topic && facts(topic));
  }, signal);
  const views = tabs(route, [
    ["records", "Records", () => recordBrowser(route)],
    ["partitions", "Partitions", () => partitions(route)],
    ["readers", "Readers", () => readers(route)],
    ["settings", "Settings", () => settingsTable(name)],
  ]);
  return [namedHeading(route, summary, produce), views];
}

function facts({ name, partitions, replicas, records, bytes }) {
  const inflow = monitor.recordsIn.latest(name);
  return factList(
    counted(partitions, "partition"),
    counted(replicas, "replica"),
    counted(records, "record"),
    bytes !== null && size(bytes),
    inflow > 0 && `${rate(inflow)} in`,
  );
}

function partitions({ name, signal }) {
  const table = partitionTable(name);
  const feed = new Feed(
    () => get("partitions", { name, sizes: monitor.mayAskSizes }, signal),
    SAMPLE_MS,
  ).start(signal);
  const content = [h("div.columns", trafficCharts(signal, name)), h("div.card", table.element)];
  return live(feed, signal, content, (rows) => table.show(rows));
}

function readers({ name, signal }) {
  const advice = `Groups and queues that read this topic appear here. Try \`ottla consume ${name} --group trial\`.`;
  const table = groupTable("Readers", "Group or queue", () =>
    empty("groups", "Nobody reads this topic", advice),
  );
  const update = (groups) => table.show(groups.filter((group) => group.topics.includes(name)));
  return live(monitor.groups, signal, h("div.card", table.element), update);
}
