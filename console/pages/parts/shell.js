// The frame around every view: navigation, who is logged in, and whether the node still answers.

import { get } from "../core/api.js";
import { fill, h, patch } from "../core/dom.js";
import { monitor } from "../core/monitor.js";
import { href } from "../core/router.js";
import { switchTheme } from "../core/theme.js";
import { icon } from "./icons.js";
import { openPalette } from "./palette.js";
import { SECTIONS } from "./sections.js";
import { openShortcuts } from "./shortcuts.js";

export function shell() {
  const links = SECTIONS.map((each) =>
    h("a", { href: href(each.path) }, icon(each.icon), h("span", each.title)),
  );
  const main = h("main", { tabindex: -1 });
  const sidebar = h(
    "header.sidebar",
    h("a.brand", { href: href() }, h("img", { src: "assets/mark.svg", alt: "" }), "Ottla"),
    h("button.jump", { onclick: openPalette }, icon("search"), h("span", "Jump to"), h("kbd", "Ctrl K")),
    h("nav", { "aria-label": "Sections" }, links),
    footer(),
  );
  const skip = h("button.skip", { onclick: () => main.focus() }, "Skip to the content");

  function show(route, view) {
    const section = SECTIONS.find((each) => each.path === route.section);
    links.forEach((link, index) => (link.ariaCurrent = SECTIONS[index] === section ? "page" : null));
    document.title = [route.name, section?.title, "Ottla"].filter(Boolean).join(" · ");
    const isFirst = !main.hasChildNodes();
    const wasOnTab = document.activeElement?.closest(".tabs");
    document.querySelectorAll("dialog").forEach((dialog) => dialog.close());
    fill(main, view);
    if (isFirst) return;
    const tab = wasOnTab && main.querySelector(".tabs [aria-current]");
    (tab ?? main).focus({ preventScroll: true });
    if (!tab) scrollTo(0, 0);
  }

  return { elements: [skip, sidebar, h("div.content", connectionNotice(), main)], show };
}

function footer() {
  const visitor = h("div.visitor");
  const describe = ({ user, version }) => {
    fill(visitor, icon("user"), h("div", h("strong", user ?? "No login"), h("small", `Ottla ${version}`)));
  };
  // The views report a node that does not answer.
  get("session").then(describe, () => {});
  const tool = (name, label, onclick) =>
    h("button.plain", { onclick, title: label, "aria-label": label }, icon(name));
  return h(
    "div.sidebar-footer",
    visitor,
    tool("keyboard", "Keyboard shortcuts", openShortcuts),
    tool("theme", "Switch between light and dark", switchTheme),
  );
}

function connectionNotice() {
  const notice = h("div", { role: "status" });
  monitor.cluster.watch(({ value, error }) => {
    patch(
      notice,
      value && error && h("p.offline", icon("warning"), `These figures are out of date. ${error.message}`),
    );
  });
  return notice;
}
