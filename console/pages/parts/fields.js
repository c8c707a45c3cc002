// Labelled inputs.

import { h, uniqueId } from "../core/dom.js";
import { icon } from "./icons.js";

export function field(label, input, hint) {
  input.id = uniqueId();
  const help = hint && h("small", { id: uniqueId() }, hint);
  if (help) input.setAttribute("aria-describedby", help.id);
  return h("div.field", h("label", { for: input.id }, label), input, help);
}

export const fieldRow = (...fields) => h("div.field-row", fields);

export function textInput(attributes = {}) {
  return h("input", { autocomplete: "off", spellcheck: "false", ...attributes });
}

/** Text, since a number input would round a 64-bit offset. */
export function digitsInput(attributes = {}) {
  return textInput({ inputmode: "numeric", pattern: "[0-9]{1,19}", title: "A whole number", ...attributes });
}

export const timeInput = (attributes) => h("input", { type: "datetime-local", step: 1, ...attributes });

export const textArea = (attributes) => h("textarea", { spellcheck: "false", ...attributes });

/** `choices` are pairs of a value and its label. */
export function select(choices, chosen, attributes = {}) {
  const option = ([value, label]) => h("option", { value, selected: value === chosen }, label);
  return h("select", attributes, choices.map(option));
}

export function checkbox(label, attributes) {
  const input = h("input", { type: "checkbox", ...attributes });
  return { input, element: h("label.check", input, label) };
}

export function searchBox(label, attributes) {
  const input = textInput({ type: "search", placeholder: label, "aria-label": label, ...attributes });
  return {
    input,
    element: h("label.search", icon("search"), input, h("kbd", { "aria-hidden": "true" }, "/")),
  };
}

/** Hides a field, and takes its input out of the form's checks. */
export function showField(input, isShown) {
  input.closest(".field").hidden = !isShown;
  input.disabled = !isShown;
}

/** The `name=value` lines of a text area. */
export function pairs(text, noun) {
  const lines = text.split("\n").filter((line) => line.trim());
  return lines.map((line) => {
    const at = line.indexOf("=");
    if (at < 1) throw new Error(`Write each ${noun} as name=value. This line is not: ${line}`);
    return [line.slice(0, at).trim(), line.slice(at + 1)];
  });
}
