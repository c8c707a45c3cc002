// Light or dark: the system's choice, until the visitor makes one. This loads before the first paint.

const KEY = "ottla.theme";
const root = document.documentElement;

/** A browser may refuse storage. The choice then lasts as long as the page. */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

export function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const chosen = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  root.dataset.theme = chosen === system ? "" : chosen;
  withStorage((storage) => storage.setItem(KEY, root.dataset.theme));
}

root.dataset.theme = withStorage((storage) => storage.getItem(KEY)) ?? "";
