// What a part of a page shows while it loads, when it has nothing, and when it fails.

import { fill, h, patch } from "../core/dom.js";
import { icon } from "./icons.js";

const FAILURES = new Map([
  [0, ["warning", "No answer from the node"]],
  [401, ["lock", "Your login is no longer accepted"]],
  [403, ["lock", "You do not have access"]],
  [404, ["search", "Not found"]],
]);

/** Text in which `backticks` mark code. */
export const prose = (text) => text.split("`").map((part, index) => (index % 2 ? h("code", part) : part));

export function loading() {
  return h("div.loading", { role: "status", "aria-label": "Loading" }, h("i"), h("i"), h("i"));
}

export function empty(iconName, title, text, ...actions) {
  return h("div.state", h("span.emblem", icon(iconName)), h("h3", title), h("p", prose(text)), actions);
}

export function failure(error, retry) {
  const [iconName, title] = FAILURES.get(error.status) ?? ["problem", "That did not work"];
  const state = empty(iconName, title, error.message, retry && h("button", { onclick: retry }, "Try again"));
  state.role = "alert";
  return state;
}

export function notice(tone, text) {
  return h(`p.notice.${tone}`, icon(tone === "bad" ? "problem" : "warning"), h("span", prose(text)));
}

/** Shows what `draw` makes of the answer to `load`. */
export function loaded(load, draw) {
  const place = h("div.stack");
  const attempt = () => {
    fill(place, loading());
    load().then(
      (answer) => fill(place, draw(answer)),
      (error) => fill(place, failure(error, attempt)),
    );
  };
  attempt();
  return place;
}

/**
 * Shows `content` once `feed` has a value, and calls `update` with each. Old figures stay through an outage,
 * but not once their subject is gone or forbidden.
 */
export function live(feed, signal, content, update) {
  const place = h("div.stack");
  const ready = h("div.stack", content);
  feed.watch(({ value, error }) => {
    const isRefused = error?.status >= 400 && error.status < 500;
    if (value === undefined || isRefused) {
      patch(place, error ? failure(error, () => feed.refresh()) : loading());
      return;
    }
    if (!ready.parentNode) fill(place, ready);
    update(value);
  }, signal);
  return place;
}
