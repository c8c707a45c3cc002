// Jumps to any section, topic, group or schema by a part of its name.

import { get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { visible } from "../core/format.js";
import { monitor } from "../core/monitor.js";
import { go, groupHref, href } from "../core/router.js";
import { showModal } from "./dialog.js";
import { icon } from "./icons.js";
import { SECTIONS } from "./sections.js";

const SHOWN = 9;

export function openPalette() {
  let [subjects, found, chosen] = [[], [], 0];
  const list = h("ul", { id: "places", role: "listbox", "aria-label": "Places" });
  const input = h("input", {
    role: "combobox",
    placeholder: "Jump to a topic, group or schema",
    "aria-label": "Jump to",
    "aria-controls": list.id,
    "aria-expanded": "true",
    oninput: () => draw(0),
    onkeydown,
  });

  function draw(index) {
    found = best(places(subjects), input.value.trim().toLowerCase());
    chosen = found.length > 0 ? (index + found.length) % found.length : 0;
    fill(list, found.length > 0 ? found.map(option) : h("li.muted", "Nothing has that name."));
    input.setAttribute("aria-activedescendant", `place-${chosen}`);
  }

  function option(place, index) {
    const state = { id: `place-${index}`, role: "option", "aria-selected": String(index === chosen) };
    const content = [icon(place.icon), h("span", visible(place.name)), h("small", place.kind)];
    return h("li", { ...state, onclick: () => go(place.address) }, content);
  }

  function onkeydown(event) {
    if (event.key === "ArrowDown") draw(chosen + 1);
    else if (event.key === "ArrowUp") draw(chosen - 1);
    else if (event.key === "Enter" && found[chosen]) go(found[chosen].address);
    else return;
    event.preventDefault();
  }

  draw(0);
  showModal(h("dialog.palette", { "aria-label": "Jump to" }, h("label", icon("search"), input), list));
  const addSubjects = (all) => {
    subjects = all;
    draw(chosen);
  };
  // Without the registry, the other places are still worth having.
  get("subjects").then(addSubjects, () => {});
}

function places(subjects) {
  const place = (name, kind, icon, address) => ({ name, kind, icon, address });
  const group = (each) =>
    place(each.name, ...(each.kind === "share" ? ["Queue", "queues"] : ["Group", "groups"]), groupHref(each));
  return [
    ...SECTIONS.map((each) => place(each.title, "Section", each.icon, href(each.path))),
    ...(monitor.cluster.value?.topics ?? []).map(({ name }) =>
      place(name, "Topic", "topics", href("topics", name)),
    ),
    ...(monitor.groups.value ?? []).map(group),
    ...subjects.map(({ name }) => place(name, "Schema", "schemas", href("schemas", name))),
  ];
}

/** The earliest match first, then the shortest name. */
function best(all, text) {
  if (!text) return all.slice(0, SECTIONS.length);
  return all
    .map((place) => ({ ...place, at: place.name.toLowerCase().indexOf(text) }))
    .filter((place) => place.at >= 0)
    .sort((a, b) => a.at - b.at || a.name.length - b.name.length)
    .slice(0, SHOWN);
}
