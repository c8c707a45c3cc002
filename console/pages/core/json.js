// Lays out JSON without parsing its values, so that no number loses a digit and no repeated key is dropped.

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"?|[{}[\],:]|[^\s"{}[\],:]+/g;
/** Deeper levels are indented no further, or a few kilobytes of brackets would fill gigabytes. */
const DEEPEST_INDENT = 24;

const opens = (token) => token === "{" || token === "[";
const closes = (token) => token === "}" || token === "]";

/** Pairs of a kind (key, string, literal, mark or space) and a text. The input may be cut short. */
export function layOut(json, { indented }) {
  const tokens = json.match(TOKEN) ?? [];
  const pieces = [];
  let depth = 0;
  tokens.forEach((token, index) => {
    const previous = tokens[index - 1];
    if (closes(token)) depth = Math.max(depth - 1, 0);
    const breaks = previous === "," || opens(previous) !== closes(token);
    if (breaks && indented) pieces.push(["space", `\n${"  ".repeat(Math.min(depth, DEEPEST_INDENT))}`]);
    else if (previous === ":" || previous === ",") pieces.push(["space", " "]);
    pieces.push([kind(token, tokens[index + 1]), token]);
    if (opens(token)) depth += 1;
  });
  return pieces;
}

function kind(token, next) {
  if (token.startsWith('"')) return next === ":" ? "key" : "string";
  return "{}[],:".includes(token) ? "mark" : "literal";
}

export const indent = (json) =>
  layOut(json, { indented: true })
    .map(([, text]) => text)
    .join("");
