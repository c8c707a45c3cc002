// The form that creates a topic.

import { post } from "../../core/api.js";
import { monitor } from "../../core/monitor.js";
import { go, href } from "../../core/router.js";
import { button } from "../../parts/blocks.js";
import { openForm, toast } from "../../parts/dialog.js";
import { field, fieldRow, pairs, select, textArea, textInput } from "../../parts/fields.js";

const HOUR_MS = 3_600_000;
const DEFAULT = ["", "Cluster default"];
const RETENTIONS = [
  DEFAULT,
  [HOUR_MS, "1 hour"],
  [24 * HOUR_MS, "1 day"],
  [7 * 24 * HOUR_MS, "7 days"],
  [30 * 24 * HOUR_MS, "30 days"],
  [-1, "For ever"],
];
const POLICIES = [
  DEFAULT,
  ["delete", "Delete old records"],
  ["compact", "Keep each key's latest"],
  ["compact,delete", "Both"],
];

export const createTopicButton = () => button("plus", "Create topic", openCreateTopic, "primary");

function openCreateTopic() {
  const count = (max) => textInput({ type: "number", min: 1, max, placeholder: "Cluster default" });
  const name = textInput({ required: true, placeholder: "orders" });
  const [partitions, replicas] = [count(2 ** 31 - 1), count(2 ** 15 - 1)];
  const [retention, policy] = [select(RETENTIONS), select(POLICIES)];
  const others = textArea({ rows: 2, placeholder: "max.message.bytes=2097152" });

  async function submit() {
    const chosen = [
      ["retention.ms", retention.value],
      ["cleanup.policy", policy.value],
    ].filter(([, value]) => value);
    const created = await post("topics", {
      name: name.value.trim(),
      partitions: Number(partitions.value) || null,
      replicas: Number(replicas.value) || null,
      settings: [...new Map([...chosen, ...pairs(others.value, "setting")])],
    });
    toast(`Created ${created.name}`);
    monitor.cluster.refresh();
    go(href("topics", created.name));
  }

  const fields = [
    field("Name", name, "Letters, digits, dots, hyphens and underscores."),
    fieldRow(
      field("Partitions", partitions, "One for each consumer in a group."),
      field("Replicas", replicas, "At most one on each broker."),
    ),
    fieldRow(field("Retention", retention), field("Clean-up", policy)),
    field("Other settings", others, "One name=value on each line."),
  ];
  openForm({ title: "Create a topic", fields, action: "Create", submit });
}
