// What the doctor has found.

import { get } from "../../core/api.js";
import { fill, h, patch } from "../../core/dom.js";
import { Feed } from "../../core/feed.js";
import { clock, counted, integer, visible } from "../../core/format.js";
import { href } from "../../core/router.js";
import { badge, card } from "../../parts/blocks.js";
import { icon } from "../../parts/icons.js";
import { failure, prose } from "../../parts/states.js";

const PAUSE_MS = 20_000;
/** One cause, such as a broker that is down, has a finding for each topic. They are not to bury the others. */
const MOST_ALIKE = 3;
const MOST_NOTES = 20;

/** It outlives the view, since an examination takes seconds. */
const reports = new Feed(
  async (signal) => ({ ...(await get("findings", {}, signal)), at: Date.now() }),
  PAUSE_MS,
);

export function findingsCard(signal) {
  const [checked, body] = [h("span"), h("div.findings")];
  reports.start(signal).watch(({ value: report, error }) => {
    patch(checked, report && `Examined at ${clock(report.at)}`);
    if (error)
      fill(
        body,
        failure(error, () => reports.refresh()),
      );
    else if (report) redraw(body, [verdict(report), someOfEachKind(report.findings), gaps(report)]);
    else
      fill(
        body,
        line(h("span.spinner"), "Examining the cluster", "The doctor watches for about 10 seconds."),
      );
  }, signal);
  return card("Doctor", checked, body);
}

/** What the visitor has unfolded stays so. */
function redraw(body, content) {
  const all = () => [...body.querySelectorAll("details")];
  const open = new Set(
    all()
      .filter((each) => each.open)
      .map((each) => each.dataset.key),
  );
  fill(body, content);
  for (const each of all()) each.open = open.has(each.dataset.key);
}

const line = (mark, title, text) =>
  h("div.verdict", mark, h("p", h("strong", title), h("span.muted", prose(text))));

function verdict({ findings, examined, not_examined }) {
  if (findings.length > 0) return null;
  const scope = ["broker", "topic", "group"].map((noun) => counted(examined[`${noun}s`], noun));
  const title = not_examined.length > 0 ? "Nothing wrong in what could be examined" : "Nothing looks wrong";
  return line(h("span.good", icon("good")), title, `Examined ${new Intl.ListFormat("en-GB").format(scope)}.`);
}

function someOfEachKind(findings) {
  const kinds = Map.groupBy(findings, ({ severity, kind }) => `${severity} ${kind}`);
  return [...kinds.values()].map((alike) => {
    const more = alike.length - MOST_ALIKE;
    const rest = `And ${integer(more)} more like these. \`ottla doctor --json\` lists them all.`;
    return [alike.slice(0, MOST_ALIKE).map(finding), more > 0 && h("p.more.muted", prose(rest))];
  });
}

function finding({ kind, severity, subject, summary, evidence, remedy }) {
  const mark = severity === "problem" ? badge("bad", "Problem") : badge("warn", "Warning");
  const hasTopic = Boolean(subject.topic) && kind !== "missing-topic";
  const links = [
    hasTopic && h("a", { href: href("topics", subject.topic, "partitions") }, "Open the topic"),
    subject.group && h("a", { href: href("groups", subject.group) }, "Open the group"),
  ];
  const term = (name, text) => [h("dt", name), h("dd", prose(visible(text)))];
  return h(
    "details.finding",
    { "data-key": [kind, subject.topic, subject.group, subject.broker].join() },
    h("summary", mark, h("span", prose(visible(summary))), icon("right")),
    h("dl", term("Evidence", evidence), term("Remedy", remedy), h("dd.links", links)),
  );
}

function gaps({ undecided, not_examined }) {
  const list = (title, notes) =>
    notes.length > 0 &&
    h(
      "details.finding",
      { "data-key": title },
      h(
        "summary",
        badge("neutral", "Note"),
        h("span.muted", `${title}: ${integer(notes.length)}`),
        icon("right"),
      ),
      h(
        "ul",
        notes.slice(0, MOST_NOTES).map((note) => h("li", prose(visible(note)))),
      ),
    );
  return [list("Too early to tell", undecided), list("Not examined", not_examined)];
}
