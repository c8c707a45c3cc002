// Calls the node's JSON API. An integer that a double cannot hold arrives as a string.

class ApiError extends Error {
  /** `status` is HTTP's, or 0 when no answer came. */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Relative to the page, so that a proxy may serve the console under any path. */
export function apiUrl(path, parameters = {}) {
  const url = new URL(`api/${path}`, location.origin + location.pathname);
  url.search = new URLSearchParams(parameters);
  return url.href;
}

export function get(path, parameters, signal) {
  return send(apiUrl(path, parameters), { signal });
}

export function post(path, body, signal) {
  const headers = { "Content-Type": "application/json" };
  return send(apiUrl(path), { method: "POST", headers, body: JSON.stringify(body), signal });
}

async function send(url, options) {
  let response, text;
  try {
    response = await fetch(url, options);
    text = await response.text();
  } catch {
    throw new ApiError(0, "The node does not answer. Check that it is running, and that you can reach it.");
  }
  if (!response.ok)
    throw new ApiError(response.status, reason(text) || `The node answered ${response.status}.`);
  return JSON.parse(text);
}

function reason(text) {
  try {
    return JSON.parse(text).message;
  } catch {
    return text.slice(0, 500);
  }
}
