// Resets a group's offsets in two steps: a plan to read, then exactly that plan.

import { post } from "../../core/api.js";
import { h } from "../../core/dom.js";
import { counted, integer, localInput, sum, visible } from "../../core/format.js";
import { monitor } from "../../core/monitor.js";
import { openForm, toast } from "../../parts/dialog.js";
import { digitsInput, field, fieldRow, select, showField, timeInput } from "../../parts/fields.js";
import { notice } from "../../parts/states.js";
import { Table, numberColumn } from "../../parts/table.js";

const TARGETS = [
  ["start", "The start"],
  ["end", "The end"],
  ["time", "A time"],
  ["offset", "An offset"],
];
const HOUR_MS = 3_600_000;

/** `feed` gives the group. */
export function openReset(feed) {
  const group = feed.value;
  const names = [...new Set(group.partitions.map((row) => row.topic))];
  const topic = select([["", "All of its topics"], ...names.map((name) => [name, name])]);
  const target = select(TARGETS, "start", { onchange: showTarget });
  const time = timeInput({ required: true, value: localInput(Date.now() - HOUR_MS) });
  const offset = digitsInput({ required: true });

  function showTarget() {
    showField(time, target.value === "time");
    showField(offset, target.value === "offset");
  }

  async function submit() {
    const exact = { time: { time: new Date(time.value).getTime() }, offset: { offset: offset.value } };
    const request = {
      group: group.name,
      topic: topic.value || null,
      to: exact[target.value] ?? target.value,
    };
    const plan = await post("group/plan", request);
    return () => confirmPlan(plan, feed);
  }

  const busy = `This group has ${counted(group.members.length, "member")}. Stop its consumers first.`;
  const fields = [
    group.members.length > 0 && notice("warn", busy),
    fieldRow(field("Topic", topic), field("Move to", target)),
    field("Time", time, "The first record at or after this local time."),
    field("Offset", offset, "In each partition, or the nearest offset that it holds."),
  ];
  openForm({ title: `Reset ${visible(group.name)}`, fields, action: "Preview", submit });
  showTarget();
}

function confirmPlan({ group, moves }, feed) {
  const table = new Table({
    label: "Planned offsets",
    columns: [
      { title: "Topic", look: "wide", cell: (move) => move.topic, sort: (move) => move.topic },
      numberColumn("Partition", (move) => move.partition, String),
      numberColumn("From", (move) => move.from),
      numberColumn("To", (move) => move.to),
    ],
  });

  async function submit() {
    await post("group/offsets", { group, moves });
    toast(`Reset ${counted(moves.length, "partition")}`);
    feed.refresh();
    monitor.groups.refresh();
  }

  const fields = [h("p", consequence(moves)), h("div.card", table.show(moves))];
  openForm({ title: `Reset ${visible(group)}`, fields, action: "Apply", look: "danger", submit });
}

function consequence(moves) {
  const steps = moves.map(({ from, to }) => BigInt(to) - BigInt(from ?? to));
  const again = sum(steps, (step) => (step < 0 ? -step : 0));
  const skipped = sum(steps, (step) => (step > 0 ? step : 0));
  return `Up to ${counted(again, "record")} will be read again, and ${integer(skipped)} skipped.`;
}
