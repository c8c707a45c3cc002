// Charts of one figure over time. The lines stretch with their box; the labels are text beside them.

import { fill, h, patch, svg } from "../core/dom.js";
import { clock } from "../core/format.js";
import { KEPT_MS } from "../core/history.js";

const SHORTEST_SPAN_MS = 30_000;
const SIDE = 1000;
const SPARK_POINTS = 30;

export class Chart {
  #format;
  #points = [];
  #scale;
  /** How far across the pointer or the arrow keys are, from 0 to 1. */
  #pointedAt;
  #value = h("strong");
  #lines = stretched("lines");
  #levels = h("div.levels", { "aria-hidden": "true" });
  #times = h("div.times", { "aria-hidden": "true" });
  #overlay = h("div.overlay", { "aria-live": "polite" });

  /** `hue` is teal, blue or amber. */
  constructor({ title, hue, format }) {
    this.#format = format;
    const plot = h("div.plot", this.#controls(title), this.#lines, this.#overlay);
    const caption = h("header", h("h2", title), this.#value);
    const body = h("div.chart-body", this.#levels, plot, this.#times);
    this.element = h(`section.card.chart.${hue}`, { "aria-label": title }, caption, body);
  }

  /** With no points, the chart says `excuse`. */
  show(points, excuse = "Taking the first samples…") {
    this.#points = points;
    this.#scale = scale(points, SHORTEST_SPAN_MS);
    const { top, start, end } = this.#scale;
    const hasPoints = points.length > 0;
    patch(this.#value, this.#format(points.at(-1)?.value));
    patch(this.#levels, hasPoints && [top, top / 2, 0].map((level) => h("span", this.#format(level))));
    patch(this.#times, hasPoints && [start, end].map((at) => h("span", clock(at))));
    fill(
      this.#lines,
      svg("path.grid", { d: `M0 0H${SIDE}M0 ${SIDE / 2}H${SIDE}M0 ${SIDE}H${SIDE}` }),
      shapes(points, this.#scale),
    );
    if (hasPoints) this.#point(this.#pointedAt);
    else patch(this.#overlay, h("p", excuse));
  }

  #controls(title) {
    const leave = () => this.#point(undefined);
    return {
      tabindex: 0,
      role: "group",
      "aria-label": `${title} over time. The arrow keys read its values.`,
      onpointermove: ({ currentTarget, clientX }) => {
        const box = currentTarget.getBoundingClientRect();
        this.#point((clientX - box.left) / box.width);
      },
      onkeydown: ({ key }) => {
        const step = { ArrowLeft: -0.05, ArrowRight: 0.05 }[key];
        if (step) this.#point(Math.max(Math.min((this.#pointedAt ?? 1) + step, 1), 0));
      },
      onpointerleave: leave,
      onblur: leave,
    };
  }

  #point(across) {
    this.#pointedAt = across;
    if (this.#points.length === 0) return;
    const { x, y } = this.#scale;
    const distance = (point) => Math.abs(x(point) - (across ?? 1));
    const nearest = this.#points.reduce((best, point) => (distance(point) < distance(best) ? point : best));
    const reading =
      across !== undefined && h("output", h("b", this.#format(nearest.value)), clock(nearest.at));
    const marker = h(x(nearest) > 0.5 ? "div.marker.late" : "div.marker", reading);
    marker.style.left = `${x(nearest) * 100}%`;
    marker.style.top = `${y(nearest) * 100}%`;
    patch(this.#overlay, marker);
  }
}

/** The latest of `history` for one name, small enough for a table's cell. */
export function sparkline(history, name, hue) {
  const points = history.series(name, SPARK_POINTS);
  const isFlat = points.every((point) => point.value === 0);
  return stretched(`spark.${isFlat ? "idle" : hue}`, shapes(points, scale(points, 1)));
}

function stretched(classes, ...content) {
  const box = { viewBox: `0 0 ${SIDE} ${SIDE}`, preserveAspectRatio: "none", "aria-hidden": "true" };
  return svg(`svg.${classes}`, box, content);
}

/** `x` and `y` place a point, from 0 to 1. */
function scale(points, shortestSpanMs) {
  const end = points.at(-1)?.at ?? 0;
  const span = Math.min(Math.max(end - (points[0]?.at ?? 0), shortestSpanMs), KEPT_MS);
  const top = roundUp(Math.max(...points.map((point) => point.value), 2));
  return {
    start: end - span,
    end,
    top,
    x: ({ at }) => 1 - (end - at) / span,
    y: ({ value }) => 1 - value / top,
  };
}

/** To a number whose half is also round. */
function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * [1, 2, 4, 6, 8, 10].find((step) => step * unit >= value);
}

function shapes(points, { x, y }) {
  if (points.length < 2) return null;
  const corners = points.map((point) => [Math.round(x(point) * SIDE), Math.round(y(point) * SIDE)]);
  const line = `M${corners.join("L")}`;
  return [svg("path.area", { d: `${line}V${SIDE}H${corners[0][0]}z` }), svg("path.line", { d: line })];
}
