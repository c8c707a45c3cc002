// The registry's subjects, each with its latest version.

import { get } from "../../core/api.js";
import { fill, h } from "../../core/dom.js";
import { counted } from "../../core/format.js";
import { href } from "../../core/router.js";
import { badge, heading, opener } from "../../parts/blocks.js";
import { empty, loaded } from "../../parts/states.js";
import { Table, numberColumn } from "../../parts/table.js";
import { formatName } from "../records/payload.js";

const ADVICE =
  "Serializers for Avro, Protobuf and JSON Schema register theirs when they first write. So can `ottla schema`.";

export function subjectsView({ signal }) {
  const summary = h("span");
  const table = new Table({
    label: "Schemas",
    search: { label: "Filter subjects", text: (subject) => subject.name },
    empty: () => empty("schemas", "No schemas yet", ADVICE),
    columns: [
      {
        title: "Subject",
        look: "wide",
        cell: ({ name }) => opener(href("schemas", name), name),
        sort: ({ name }) => name,
      },
      {
        title: "Format",
        cell: ({ format }) => badge("accent", formatName(format)),
        sort: ({ format }) => format,
      },
      numberColumn("Latest version", (subject) => subject.version, String),
      numberColumn("Schema id", (subject) => subject.id, String, "minor"),
    ],
  });

  function draw(subjects) {
    fill(summary, counted(subjects.length, "subject"));
    return h("div.card", table.show(subjects));
  }

  return [heading("Schemas", summary), loaded(() => get("subjects", {}, signal), draw)];
}
