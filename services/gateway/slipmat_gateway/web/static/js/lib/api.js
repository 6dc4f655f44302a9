// The REST API. A failed call throws a Problem; one that nobody catches is shown as a notice.

import { sessionHeader, signInAgain } from "./session.js";

export class Problem extends Error {
  constructor(fields) {
    super(fields.detail);
    Object.assign(this, fields);
  }
}

export const unreachable = () =>
  new Problem({ reason: "unreachable", detail: "Slipmat is not answering. Check that it is running." });

/** The response itself, for bodies that are not JSON. */
export async function request(path, options) {
  const headers = new Headers(options?.headers);
  headers.set(...sessionHeader());
  const response = await fetch(path, { ...options, headers }).catch((error) => {
    throw error.name === "AbortError" ? error : unreachable();
  });
  if (response.status === 401) signInAgain();
  if (response.ok) return response;
  throw await response.json().then((fields) => new Problem(fields), unreachable);
}

async function send(method, path, body) {
  const headers = { "Content-Type": "application/json" };
  const response = await request(path, { method, headers, body: JSON.stringify(body) });
  return response.status === 204 ? null : response.json();
}

/** Leaves out parameters that are null or empty. */
export function withQuery(path, parameters = {}) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value != null && value !== ""));
  return query.size ? `${path}?${query}` : path;
}

export const api = {
  get: async (path, parameters, signal) => (await request(withQuery(path, parameters), { signal })).json(),
  post: (path, body) => send("POST", path, body),
  put: (path, body) => send("PUT", path, body),
  patch: (path, body) => send("PATCH", path, body),
  delete: (path) => send("DELETE", path),
};

/** Every item of a list, across its pages. */
export async function allItems(path, parameters) {
  const items = [];
  let cursor = null;
  do {
    const page = await api.get(path, { ...parameters, limit: 1000, cursor });
    items.push(...page.items);
    cursor = page.next_cursor;
  } while (cursor);
  return items;
}

/** Follows the operation that a 202 named, and gives its result. Its failure is thrown. */
export async function finish({ operation: id }, onProgress) {
  for (;;) {
    const operation = await api.get(`/api/operations/${id}`, { wait: 0.5 });
    if (operation.status === "completed") return operation.result;
    if (operation.status === "failed") throw new Problem(operation);
    onProgress?.(operation);
  }
}
