// One subject: its versions, the text of each, and what each has changed.

import { get } from "../../core/api.js";
import { diffLines } from "../../core/diff.js";
import { fill, h } from "../../core/dom.js";
import { counted, visible } from "../../core/format.js";
import { indent } from "../../core/json.js";
import { href } from "../../core/router.js";
import { badge, card, factList, namedHeading } from "../../parts/blocks.js";
import { colouredJson, copyButton } from "../../parts/code.js";
import { checkbox } from "../../parts/fields.js";
import { loaded } from "../../parts/states.js";
import { formatName } from "../records/payload.js";

const SIGNS = { same: " ", added: "+", removed: "−" };

export function subjectView({ name, tab, signal, section }) {
  const summary = h("span");
  const fetchVersion = (version) => version && get("subject/version", { name, version }, signal);

  function draw({ versions, compatibility }) {
    const chosen = Number(tab) || versions.at(-1);
    const earlier = versions.findLast((version) => version < chosen);
    const rule = compatibility && ["Compatibility ", h("code", compatibility)];
    fill(summary, factList(counted(versions.length, "version"), rule));
    const link = (version) => {
      const attributes = {
        href: href("schemas", name, String(version)),
        "aria-current": version === chosen && "page",
      };
      return h("a", attributes, `Version ${version}`);
    };
    return [
      h("nav.tabs", { "aria-label": "Versions" }, versions.toReversed().map(link)),
      loaded(
        () => Promise.all([chosen, earlier].map(fetchVersion)),
        ([version, before]) => versionCard(version, before),
      ),
    ];
  }

  return [namedHeading({ section, name }, summary), loaded(() => get("subject", { name }, signal), draw)];
}

const isJson = (version) => version.format !== "PROTOBUF";

const source = (version) => (isJson(version) ? indent(version.schema) : version.schema);

function versionCard(version, before) {
  const code = h("pre.code.flush", { tabindex: 0 });
  const draw = () => {
    if (compare?.input.checked) fill(code, diffLines(source(before), source(version)).map(changedLine));
    else
      fill(
        code,
        isJson(version) ? colouredJson(version.schema, { indented: true }) : visible(version.schema),
      );
  };
  const compare = before && checkbox(`Changes since version ${before.version}`, { onchange: draw });
  draw();
  const tools = [compare?.element, badge("accent", formatName(version.format)), copyButton(source(version))];
  return card(`Schema id ${version.id}`, tools, code, references(version));
}

function changedLine([change, line]) {
  return h({ same: "div", added: "ins", removed: "del" }[change], `${SIGNS[change]} ${visible(line)}`);
}

function references(version) {
  const link = ({ name, subject, version }) =>
    h("a", { href: href("schemas", subject, String(version)) }, visible(name));
  return version.references.length > 0 && h("footer.references", "Refers to", version.references.map(link));
}
