// Modal dialogs, forms in them, and the note that confirms a change.

import { fill, h, uniqueId } from "../core/dom.js";
import { icon } from "./icons.js";
import { notice } from "./states.js";

const TOAST_MS = 5000;

/** The browser traps the focus, closes on Escape and gives the focus back. */
export function showModal(dialog, { closesOutside = true } = {}) {
  dialog.addEventListener("close", () => dialog.remove());
  if (closesOutside)
    dialog.addEventListener("mousedown", (event) => event.target === dialog && dialog.close());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export function openDialog(title, content, { look = "centred", closesOutside } = {}) {
  const id = uniqueId();
  const close = h("button.plain", { "aria-label": "Close", onclick: () => dialog.close() }, icon("close"));
  const dialog = h(
    `dialog.${look}`,
    { "aria-labelledby": id },
    h("header", h("h2", { id }, title), close),
    content,
  );
  return showModal(dialog, { closesOutside });
}

/**
 * The dialog closes once `submit` succeeds, which may return a next step. If it fails, the form shows why and
 * keeps what was typed.
 */
export function openForm({ title, fields, action, look = "primary", submit }) {
  const problem = h("div", { role: "alert" });
  const button = h(`button.${look}`, action);
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const form = h("form", { onsubmit }, h("div.dialog-body", fields), h("footer", problem, cancel, button));
  const dialog = openDialog(title, form, { closesOutside: false });
  (form.querySelector("input, select, textarea") ?? cancel).focus();

  async function onsubmit(event) {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    fill(problem);
    try {
      const next = await submit();
      dialog.close();
      next?.();
    } catch (error) {
      fill(problem, notice("bad", error.message));
    }
    form.ariaBusy = null;
  }
}

const toasts = h("div.toasts", { role: "status" });
document.body.append(toasts);

export function toast(text) {
  const note = h("p", icon("good"), text);
  toasts.append(note);
  setTimeout(() => note.remove(), TOAST_MS);
}
