// One record in full, in a drawer.

import { apiUrl, get } from "../../core/api.js";
import { h } from "../../core/dom.js";
import { integer, size, timestamp, visible } from "../../core/format.js";
import { badge, figure } from "../../parts/blocks.js";
import { copyButton } from "../../parts/code.js";
import { openDialog } from "../../parts/dialog.js";
import { icon } from "../../parts/icons.js";
import { loaded, notice } from "../../parts/states.js";
import { formatName, preview, whole } from "./payload.js";

/** `place` is a topic, a partition and an offset. */
export function openRecord(place) {
  const draw = (record) => [
    h(
      "dl.figures.small",
      figure("Partition", record.partition),
      figure("Offset", integer(record.offset)),
      figure(record.is_append_time ? "Appended" : "Created", timestamp(record.timestamp)),
    ),
    part("Key", record.key, { ...place, part: "key" }),
    part("Value", record.value, { ...place, part: "value" }),
    headers(record),
  ];
  openDialog(
    "Record",
    h(
      "div.dialog-body",
      loaded(() => get("record", place), draw),
    ),
    { look: "drawer" },
  );
}

function part(title, payload, place) {
  const schema = payload?.schema;
  const tools = payload?.size > 0 && [
    !payload.is_cut && copyButton(payload.text),
    h(
      "a.button.small",
      { href: apiUrl("record/bytes", place), download: true },
      icon("download"),
      "Download",
    ),
  ];
  const about = [
    payload && h("span.muted", size(payload.size)),
    schema && badge("accent", `${formatName(schema.format)}, ${schema.id}`),
  ];
  return h(
    "section.part",
    { "aria-label": title },
    h("header", h("h3", title), about, h("div.actions", tools)),
    payload?.problem && notice("warn", `Not decoded: ${visible(payload.problem)}`),
    payload?.is_cut && notice("warn", "Only the beginning is shown. Download it to see all of it."),
    whole(payload),
  );
}

function headers({ headers, header_count }) {
  if (header_count === 0) return null;
  const shown = headers.length < header_count ? `The first ${headers.length} of ` : "";
  const rows = headers.map(({ name, value }) => [
    h("dt", visible(name)),
    h("dd", preview(value), value?.is_cut && "…"),
  ]);
  const title = h("header", h("h3", "Headers"), h("span.muted", shown, integer(header_count)));
  return h("section.part", { "aria-label": "Headers" }, title, h("dl.headers.mono", rows));
}
