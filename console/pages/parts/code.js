// JSON in colour, hex dumps, and copying.

import { h } from "../core/dom.js";
import { visible } from "../core/format.js";
import { layOut } from "../core/json.js";
import { button } from "./blocks.js";

/** Beyond so many pieces, an element for each would make the page slow, and beyond more, even the lines would. */
const MOST_COLOURED = 20_000;
const MOST_LAID_OUT = 100_000;
const DUMP_WIDTH = 16;
const CONFIRMATION_MS = 1500;

export function colouredJson(json, { indented }) {
  const pieces = layOut(json, { indented });
  if (pieces.length > MOST_LAID_OUT) return visible(json);
  if (pieces.length > MOST_COLOURED) return visible(pieces.map(([, text]) => text).join(""));
  return pieces.map(([kind, text]) => (kind === "space" ? text : h(`span.json-${kind}`, visible(text))));
}

export const hexBytes = (hex) => hex.match(/../g) ?? [];

export function hexDump(hex) {
  const bytes = hexBytes(hex);
  const printable = (byte) => (byte >= "20" && byte < "7f" ? String.fromCharCode(parseInt(byte, 16)) : "·");
  const line = (_, index) => {
    const row = bytes.slice(index * DUMP_WIDTH, (index + 1) * DUMP_WIDTH);
    const position = (index * DUMP_WIDTH).toString(16).padStart(6, "0");
    return `${position}  ${row.join(" ").padEnd(DUMP_WIDTH * 3)} ${row.map(printable).join("")}`;
  };
  return Array.from({ length: Math.ceil(bytes.length / DUMP_WIDTH) }, line).join("\n");
}

/** Nothing, where the browser offers no clipboard: over plain HTTP, except from this computer. */
export function copyButton(text) {
  const label = h("span", "Copy");
  const say = (outcome) => () => {
    label.textContent = outcome;
    setTimeout(() => (label.textContent = "Copy"), CONFIRMATION_MS);
  };
  const copy = () => navigator.clipboard.writeText(text).then(say("Copied"), say("Not allowed"));
  return navigator.clipboard && button("copy", label, copy, "small");
}
