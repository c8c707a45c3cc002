// The pieces that pages are laid out from.

import { h } from "../core/dom.js";
import { visible } from "../core/format.js";
import { href } from "../core/router.js";
import { icon } from "./icons.js";
import { SECTIONS } from "./sections.js";

export function heading(title, summary, ...actions) {
  return h("header.heading", h("div", h("h1", title), h("p.summary", summary)), h("div.actions", actions));
}

/** The heading of one topic, group or schema, under a link to its list. */
export function namedHeading(route, summary, ...actions) {
  const list = SECTIONS.find((section) => section.path === route.section);
  const back = h("a.back", { href: href(list.path) }, icon("left"), list.title);
  return h("div", back, heading(visible(route.name), summary, actions));
}

/** A line of short facts. Those that are false are left out. */
export const factList = (...facts) =>
  h(
    "span.facts",
    facts.filter(Boolean).map((fact) => h("span", fact)),
  );

/** `entries` are triples of a path, a title and a function that makes the content. The first is the default. */
export function tabs(route, entries) {
  const current = entries.find(([path]) => path === route.tab) ?? entries[0];
  const link = (entry) => {
    const [path, title] = entry;
    return h(
      "a",
      { href: href(route.section, route.name, path), "aria-current": entry === current && "page" },
      title,
    );
  };
  return [h("nav.tabs", { "aria-label": "Views" }, entries.map(link)), current[2]()];
}

export function card(title, aside, ...content) {
  return h(
    "section.card",
    { "aria-label": title },
    h("header", h("h2", title), h("div.aside", aside)),
    content,
  );
}

export function figure(label, value, note) {
  return h("div.figure", h("dt", label), h("dd", h("strong", value), note && h("small", note)));
}

/** `tone` is good, warn, bad, accent or neutral. */
export const badge = (tone, text) => h(`span.badge.${tone}`, text);

export const status = (tone, text) => h(`span.status.${tone}`, text);

export const muted = (text) => h("span.muted", text);

/** The link that its whole row follows. */
export const opener = (address, name) => h("a.opener", { href: address, title: name }, visible(name));

export const topicLink = (name) => h("a", { href: href("topics", name) }, name);

export function button(iconName, label, onclick, look = "ordinary") {
  return h(`button.${look}`, { type: "button", onclick }, icon(iconName), label);
}
