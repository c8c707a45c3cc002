// The keys that work on every page.

import { h } from "../core/dom.js";
import { go, href } from "../core/router.js";
import { openDialog } from "./dialog.js";
import { openPalette } from "./palette.js";
import { SECTIONS } from "./sections.js";

const HELP = [
  [["Ctrl", "K"], "Jump to a topic, group or schema"],
  [["/"], "Filter the list"],
  [["j"], "Next row"],
  [["k"], "Previous row"],
  [["Enter"], "Open the row"],
  [["Esc"], "Close a dialog, or leave a field"],
  ...SECTIONS.map((section) => [["g", section.key], `Go to ${section.title}`]),
  [["?"], "Show these keys"],
];

const ACTIONS = new Map([
  ["/", () => document.querySelector("main input[type=search]")?.select()],
  ["j", () => moveRow(1)],
  ["k", () => moveRow(-1)],
  ["?", openShortcuts],
]);

export function listenForShortcuts() {
  let previous;
  addEventListener("keydown", (event) => {
    if (document.querySelector("dialog[open]")) return;
    const action = actionFor(event, previous);
    previous = action || isTyping(event) ? undefined : event.key;
    if (!action) return;
    event.preventDefault();
    action();
  });
}

const isTyping = (event) => event.target.matches("input:not([type=checkbox]), textarea, select");

function actionFor(event, previous) {
  if (event.ctrlKey || event.metaKey) return event.key === "k" && openPalette;
  if (event.altKey) return null;
  if (isTyping(event)) return event.key === "Escape" && (() => event.target.blur());
  const section = previous === "g" && SECTIONS.find((each) => each.key === event.key);
  return section ? () => go(href(section.path)) : ACTIONS.get(event.key);
}

function moveRow(step) {
  const openers = [...document.querySelectorAll("main .opener")];
  openers[Math.max(openers.indexOf(document.activeElement) + step, 0)]?.focus();
}

export function openShortcuts() {
  const rows = HELP.map(([keys, meaning]) => [
    h("dt", meaning),
    h(
      "dd",
      keys.map((key) => h("kbd", key)),
    ),
  ]);
  openDialog("Keyboard shortcuts", h("div.dialog-body", h("dl.shortcuts", rows)));
}
