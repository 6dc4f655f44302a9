// Reading from the REST API. A failed call throws a Problem; one that nobody catches is shown as a notice.
// Changes go through writes.js.

import { sessionHeader, signInAgain } from "./session.js";

export class Problem extends Error {
  /** The page has shown it in a place of its own, so it needs no notice. */
  shown = false;

  /** @param {{ detail?: string | null, reason?: string | null, status?: number | string }} fields */
  constructor({ detail, reason, status }) {
    super(detail ?? "That did not work.");
    this.reason = reason;
    this.status = status;
  }
}

export const unreachable = () =>
  new Problem({ reason: "unreachable", detail: "Slipmat is not answering. Check that it is running." });

/** The response itself, for bodies that are not JSON. @param {string} path @param {RequestInit} [options] */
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

/** Leaves out parameters that are null or empty. @param {string} path @param {Query} [parameters] */
export function withQuery(path, parameters = {}) {
  const query = new URLSearchParams();
  for (const [name, values] of Object.entries(parameters)) {
    for (const value of [values].flat()) if (value != null && value !== "") query.append(name, String(value));
  }
  return query.size ? `${path}?${query}` : path;
}

/** @param {string} address @param {RequestInit} options */
async function json(address, options) {
  const response = await request(address, options);
  return response.json().catch((error) => {
    throw error.name === "AbortError" ? error : unreachable();
  });
}

export const api = {
  /** @type {<Path extends string>(path: Path, query?: Query, signal?: AbortSignal) => Promise<Answer<"get", Path>>} */
  get: (path, query, signal) => json(withQuery(path, query), { signal }),

  /** One page of a list. @type {<Path extends string>(path: Path, query?: Query, signal?: AbortSignal) => Promise<ListPage<Path>>} */
  list: (path, query, signal) => json(withQuery(path, query), { signal }),

  /**
   * For a POST that must not wait in line, such as a preview or a stop.
   * @type {<Path extends string>(path: Path, body?: RequestBody<"post", Path>) => Promise<Answer<"post", Path>>}
   */
  post: (path, body) =>
    json(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) }),
};

/** Every item of a list, across its pages. @template {string} Path @param {Path} path @param {Query} [query] */
export async function allItems(path, query) {
  let page = await api.list(path, { ...query, limit: 1000 });
  const items = [...page.items];
  while (page.next_cursor) {
    page = await api.list(path, { ...query, limit: 1000, cursor: page.next_cursor });
    items.push(...page.items);
  }
  return items;
}

/**
 * Follows the operation that a 202 named, and gives its result. Its failure is thrown.
 * @param {{ operation: string }} accepted
 * @param {(operation: Api["Operation"]) => void} [onProgress]
 * @returns {Promise<unknown>}
 */
export async function finish({ operation: id }, onProgress) {
  for (;;) {
    const operation = await api.get(`/api/operations/${id}`, { wait: 0.5 });
    if (operation.status === "completed") return operation.result;
    if (operation.status === "failed") throw new Problem(operation);
    onProgress?.(operation);
  }
}
