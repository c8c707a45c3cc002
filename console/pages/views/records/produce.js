// The form that writes one record.

import { get, post } from "../../core/api.js";
import { h } from "../../core/dom.js";
import { integer } from "../../core/format.js";
import { monitor } from "../../core/monitor.js";
import { go, href } from "../../core/router.js";
import { openForm, toast } from "../../parts/dialog.js";
import { field, fieldRow, pairs, select, textArea, textInput } from "../../parts/fields.js";

const ENCODINGS = [
  ["text", "Text"],
  ["hex", "Hex bytes"],
  ["null", "Null"],
];

export function openProduce(topic) {
  const key = part(topic, "key", textInput({ class: "mono", placeholder: "None" }));
  const value = part(topic, "value", textArea({ rows: 7, placeholder: '{"hello": "world"}' }));
  const headers = textArea({ rows: 2, placeholder: "source=console" });
  const partition = textInput({ type: "number", min: 0, max: 2 ** 31 - 1, placeholder: "By the key" });

  async function submit() {
    const written = await post("records", {
      topic,
      partition: partition.value ? Number(partition.value) : null,
      key: key.input.value ? key.content() : null,
      value: value.content(),
      headers: pairs(headers.value, "header"),
    });
    toast(
      written.offset < 0
        ? "Not written: the topic dropped the record as a duplicate"
        : `Written to partition ${written.partition} at offset ${integer(written.offset)}`,
    );
    monitor.cluster.refresh();
    go(href("topics", topic, "records"));
  }

  const fields = [
    fieldRow(field("Key", key.input), field("Key format", key.encoding)),
    field("Value", value.input),
    fieldRow(field("Value format", value.encoding), field("Partition", partition)),
    field("Headers", headers, "One name=value on each line."),
  ];
  openForm({ title: `Produce to ${topic}`, fields, action: "Produce", submit });
}

/** An input with its encoding. The topic's own subject is offered, and chosen, if the registry has it. */
function part(topic, name, input) {
  const subject = `${topic}-${name}`;
  const encoding = select(ENCODINGS, "text", {
    onchange: () => (input.disabled = encoding.value === "null"),
  });
  const offerSchema = () => {
    encoding.append(
      h("option", { value: "schema", selected: encoding.value === "text" }, `JSON, encoded as ${subject}`),
    );
  };
  // A refusal means that there is no such subject for this visitor.
  get("subject", { name: subject }).then(offerSchema, () => {});
  const content = () =>
    encoding.value === "null" ? null : { encoding: encoding.value, text: input.value, subject };
  return { input, encoding, content };
}
