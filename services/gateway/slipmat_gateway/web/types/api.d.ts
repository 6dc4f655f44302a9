// The REST API's types, for the pages' scripts. `scripts/check-js` makes openapi.d.ts from the server's own document.

import type { components, paths } from "./openapi.d.ts";

type IsSegment<Given, Wanted> = Wanted extends `{${string}}`
  ? string extends Given
    ? true
    : false
  : Given extends Wanted
    ? true
    : false;

/** Whether an address such as `/api/tracks/${string}` is one of the route `/api/tracks/{id}`. */
type IsRoute<Address, Route> = Route extends `${infer Wanted}/${infer RestOfRoute}`
  ? Address extends `${infer Given}/${infer RestOfAddress}`
    ? IsSegment<Given, Wanted> extends true
      ? IsRoute<RestOfAddress, RestOfRoute>
      : false
    : false
  : Address extends `${string}/${string}`
    ? false
    : IsSegment<Address, Route>;

type Endpoint<M extends Method, Address> = {
  [Route in keyof paths]: IsRoute<Address, Route> extends true ? NonNullable<paths[Route][M]> : never;
}[keyof paths];

type Json<Message> = Message extends { content: { "application/json": infer Value } } ? Value : null;
type Success<E> = E extends { responses: infer R } ? Json<R[keyof R & (200 | 201 | 202 | 204)]> : never;
type Sent<E> = E extends { requestBody?: infer Body } ? Json<NonNullable<Body>> : never;

declare global {
  type Method = "get" | "post" | "put" | "patch" | "delete";
  type Api = components["schemas"];

  /** An address that the server does not have gives `unknown`, so that any use of the answer is an error. */
  type Answer<M extends Method, Address> = [Endpoint<M, Address>] extends [never]
    ? unknown
    : Success<Endpoint<M, Address>>;
  type RequestBody<M extends Method, Address> = Sent<Endpoint<M, Address>>;
  type ItemOf<Address> = Answer<"get", Address> extends { items: (infer Item)[] } ? Item : unknown;
  type ListPage<Address> = { items: ItemOf<Address>[]; total: number; next_cursor?: string | null };
  type Query = Record<string, string | number | boolean | null | undefined | string[]>;

  type Track = Api["TrackItem"];
  type Page = import("../static/js/lib/page.js").Page;
}
