// Addresses of the form #/section/name/tab?query. They live in the fragment, so any of them can be shared.

export function href(section, name, tab, query = {}) {
  const path = [section, name, tab].filter(Boolean).map(encodeURIComponent).join("/");
  return `#/${path}${search(query)}`;
}

export const groupHref = (group) => href(group.kind === "share" ? "queues" : "groups", group.name);

/** Writes a view's state into the address, without a new entry in the browser's history. */
export function remember(query) {
  history.replaceState(null, "", (location.hash.split("?")[0] || "#/") + search(query));
}

function search(query) {
  const given = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  return given.length > 0 ? `?${new URLSearchParams(given)}` : "";
}

/** Calls `show` with each route. A route's `signal` aborts when the visitor leaves it. */
export function followAddress(show) {
  let visit;
  const arrive = () => {
    visit?.abort();
    visit = new AbortController();
    show({ ...parse(location.hash), signal: visit.signal });
  };
  addEventListener("hashchange", arrive);
  arrive();
}

/** Goes to `address`, and shows it afresh if the visitor is there already. */
export function go(address) {
  if (location.hash === address) dispatchEvent(new HashChangeEvent("hashchange"));
  else location.hash = address;
}

function parse(fragment) {
  const [, path, query] = fragment.match(/^#?\/?([^?]*)\??(.*)$/);
  const [section, name, tab] = path.split("/").map(decode);
  return { section, name, tab, query: new URLSearchParams(query) };
}

function decode(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}
