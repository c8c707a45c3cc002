// Builds and updates elements. A string only ever becomes a text node or an attribute's value.

const SVG = "http://www.w3.org/2000/svg";

/** `h("a.button.primary", { href, onclick }, "text")`. The attributes are optional. */
export function h(selector, ...content) {
  return build((tag) => document.createElement(tag), selector, content);
}

export function svg(selector, ...content) {
  return build((tag) => document.createElementNS(SVG, tag), selector, content);
}

function build(create, selector, content) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag);
  if (classes.length > 0) element.classList.add(...classes);
  if (content[0]?.constructor === Object) assign(element, content.shift());
  element.append(...nodes(content));
  return element;
}

function assign(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (isPresent(value)) element.setAttribute(name, value === true ? "" : value);
  }
}

const isPresent = (value) => value !== null && value !== undefined && value !== false;

function nodes(content) {
  const asNode = (each) => (each instanceof Node ? each : document.createTextNode(each));
  return content.flat(Infinity).filter(isPresent).map(asNode);
}

export function fill(parent, ...content) {
  parent.replaceChildren(...nodes(content));
}

/**
 * As `fill`, but keeps the children that look the same, so that a refresh disturbs neither the focus nor a
 * selection. A kept child also keeps its old listeners.
 */
export function patch(parent, ...content) {
  const wanted = nodes(content);
  wanted.forEach((node, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(node);
    else if (!old.isEqualNode(node)) old.replaceWith(node);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

let lastId = 0;

export const uniqueId = () => `element-${++lastId}`;
