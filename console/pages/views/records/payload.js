// Shows a key, a value or a header: as JSON, as text or in hex. Null and empty look different.

import { h } from "../../core/dom.js";
import { visible } from "../../core/format.js";
import { badge } from "../../parts/blocks.js";
import { colouredJson, hexBytes, hexDump } from "../../parts/code.js";

const FORMATS = { AVRO: "Avro", PROTOBUF: "Protobuf", JSON: "JSON Schema" };

export const formatName = (format) => FORMATS[format];

function absence(payload) {
  if (payload === null) return h("span.absent", "null");
  return payload.size === 0 && h("span.absent", "empty");
}

/** On one line. */
export function preview(payload) {
  const { form, text, schema } = payload ?? {};
  const mark = schema
    ? badge("accent", formatName(schema.format))
    : form === "hex" && badge("neutral", "Binary");
  return absence(payload) || [mark, h("bdi", body(form, text, false))];
}

export function whole(payload) {
  return h(
    "pre.code",
    { tabindex: 0, "data-form": payload?.form },
    absence(payload) || [body(payload.form, payload.text, true)],
  );
}

function body(form, text, indented) {
  if (form === "json") return colouredJson(text, { indented });
  if (form === "hex") return indented ? hexDump(text) : hexBytes(text).join(" ");
  return visible(text);
}
