// The consumer groups, or the queues, with their lag.

import { h, patch } from "../../core/dom.js";
import { counted, integer, sum } from "../../core/format.js";
import { monitor } from "../../core/monitor.js";
import { groupHref } from "../../core/router.js";
import { heading, muted, opener, status, topicLink } from "../../parts/blocks.js";
import { sparkline } from "../../parts/chart.js";
import { empty, live } from "../../parts/states.js";
import { Table, numberColumn } from "../../parts/table.js";

const TOPICS_SHOWN = 2;
const SECTIONS = {
  groups: {
    title: "Groups",
    noun: "Group",
    advice:
      "Consumers with the same group id share a topic's partitions. Try `ottla consume TOPIC --group trial`.",
  },
  queues: {
    title: "Queues",
    noun: "Queue",
    advice:
      "A queue is a share group: its members compete for records and acknowledge each. Start a `KafkaShareConsumer` to make one.",
  },
};

export function groupsView({ section, signal }) {
  const { title, noun, advice } = SECTIONS[section];
  const summary = h("span");
  const table = groupTable(title, noun, () => empty(section, `No ${section} yet`, advice));

  function update(groups) {
    const shown = groups.filter((group) => (group.kind === "share") === (section === "queues"));
    const lag = sum(shown, (group) => group.lag) ?? 0;
    patch(summary, `${counted(shown.length, noun.toLowerCase())}, with ${counted(lag, "record")} to go`);
    table.show(shown);
  }

  return [heading(title, summary), live(monitor.groups, signal, h("div.card", table.element), update)];
}

export function groupTable(label, noun, whenEmpty) {
  return new Table({
    label,
    empty: whenEmpty,
    search: {
      label: `Filter ${label.toLowerCase()}`,
      text: (group) => [group.name, ...group.topics].join("\n"),
    },
    columns: [
      {
        title: noun,
        look: "wide",
        cell: (group) => opener(groupHref(group), group.name),
        sort: (group) => group.name,
      },
      { title: "State", cell: groupState, sort: (group) => group.state },
      { title: "Topics", look: "minor bounded", cell: topics },
      numberColumn("Members", (group) => group.members, integer, "minor"),
      numberColumn("Lag", (group) => group.lag),
      { title: "Trend", look: "minor", cell: ({ name }) => sparkline(monitor.lag, name, "amber") },
    ],
  });
}

export function groupState({ state }) {
  if (state === "Stable") return status("good", state);
  return ["Empty", "Dead"].includes(state) ? status("neutral", state) : status("warn", "Rebalancing");
}

function topics(group) {
  const links = group.topics
    .slice(0, TOPICS_SHOWN)
    .map((name, index) => [index > 0 && ", ", topicLink(name)]);
  const rest = group.topics.length - links.length;
  return links.length === 0 ? muted("–") : [links, rest > 0 && muted(` and ${integer(rest)} more`)];
}
