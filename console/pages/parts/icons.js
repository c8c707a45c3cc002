// Line icons on a grid of 20.

import { svg } from "../core/dom.js";

const circle = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const PATHS = {
  overview: "M2.5 10.5h3l2.5-6 4 11 2.5-5h3",
  topics: "M10 3l7.5 3.75L10 10.5 2.5 6.75zM2.5 10.25L10 14l7.5-3.75M2.5 13.75L10 17.5l7.5-3.75",
  groups: `${circle(7.5, 7, 2.75)}M2.5 16.5a5 4.5 0 0 1 10 0M13 4.5a2.7 2.7 0 0 1 0 5M15 12.5a4.5 4.5 0 0 1 2.5 4`,
  queues: "M3 11l2-7h10l2 7v5H3zM3 11h4l1 2h4l1-2h4",
  schemas: "M7.5 3.5C4 3.5 7 10 3 10c4 0 1 6.5 4.5 6.5M12.5 3.5C16 3.5 13 10 17 10c-4 0-1 6.5-4.5 6.5",
  search: `${circle(9, 9, 5.5)}M13 13l4 4`,
  plus: "M10 4.5v11M4.5 10h11",
  close: "M5 5l10 10M15 5L5 15",
  left: "M12 5l-5 5 5 5",
  right: "M8 5l5 5-5 5",
  play: "M6.5 4.5v11l9-5.5z",
  pause: "M7 4.5v11M13 4.5v11",
  again: "M3.5 4v4h4M3.8 8a6.5 6.5 0 1 1 0 4",
  copy: "M7.5 7.5h9v9h-9zM12.5 7.5v-4h-9v9h4",
  download: "M10 3v10M6 9l4 4 4-4M4 16.5h12",
  theme: `${circle(10, 10, 7)}M10 3v14M10 7l4.5-2M10 11l6.5-3M10 15l6.7-3`,
  keyboard: "M2.5 5h15v10h-15zM6 8.5h.01M10 8.5h.01M14 8.5h.01M7 12h6",
  user: `${circle(10, 7, 3)}M4 17a6 5 0 0 1 12 0`,
  lock: "M4.5 9h11v8h-11zM7 9V6a3 3 0 0 1 6 0v3",
  good: `${circle(10, 10, 7.5)}M6.75 10.25l2.25 2.25 4.25-4.75`,
  warning: "M10 3l8 13.5H2zM10 8.5v3M10 14h.01",
  problem: `${circle(10, 10, 7.5)}M10 6v4.5M10 13.5h.01`,
};

export function icon(name) {
  return svg("svg.icon", { viewBox: "0 0 20 20", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
}
