// An address that names no page.

import { h } from "../core/dom.js";
import { href } from "../core/router.js";
import { empty } from "../parts/states.js";

export function lostView() {
  const home = h("a.button", { href: href() }, "Go to the overview");
  return empty("search", "There is no such page", "The address may be mistyped or cut short.", home);
}
