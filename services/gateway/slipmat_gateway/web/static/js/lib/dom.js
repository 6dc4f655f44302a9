// Building elements. Strings only ever become text nodes, so a tag or a file name cannot turn into markup.

/** The names of the `on…` handlers that `h` gave each element. @type {WeakMap<Element, string[]>} */
export const handlerNames = new WeakMap();
/** The `key` that `h` was given for an element, by which `draw` knows it again. @type {WeakMap<Node, string>} */
export const keys = new WeakMap();
/** What each element from a `memo` was built from. @type {WeakMap<Node, string>} */
export const signatures = new WeakMap();

/**
 * Finds an element that must exist.
 * @template {string} Selector
 * @param {Selector} selector
 * @param {ParentNode} within
 */
export function $(selector, within = document) {
  const element = within.querySelector(selector);
  if (!element) throw new Error(`The page has no ${selector}.`);
  return /** @type {ElementFor<Selector>} */ (element);
}

/**
 * @template {string} Selector
 * @param {Selector} selector
 * @param {ParentNode} within
 */
export const $$ = (selector, within = document) =>
  /** @type {ElementFor<Selector>[]} */ ([...within.querySelectorAll(selector)]);

/**
 * The nearest element that matches, from an event's target upwards.
 * @template {string} Selector
 * @param {Event} event
 * @param {Selector} selector
 */
export const closest = ({ target }, selector) =>
  /** @type {ElementFor<Selector> | null} */ (target instanceof Element ? target.closest(selector) : null);

/**
 * `h("a.button", { href, onclick }, "Text")`. Attributes and children that are null or false are left out.
 * @template {string} Description
 * @param {Description} description
 * @param {Attributes<ElementFor<Description>>} [attributes]
 * @param {Child[]} children
 */
export function h(description, attributes = {}, ...children) {
  const [tag, ...classes] = description.split(".");
  const element = document.createElement(tag || "div");
  if (classes.some(Boolean)) element.classList.add(...classes.filter(Boolean));
  const handlers = [];
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (name === "key") keys.set(element, String(value));
    else if (name.startsWith("on")) handlers.push(name);
    else if (name.startsWith("--")) element.style.setProperty(name, String(value));
    else element.setAttribute(name, value === true ? "" : String(value));
  }
  for (const name of handlers) Reflect.set(element, name, attributes[name]);
  if (handlers.length) handlerNames.set(element, handlers);
  return /** @type {ElementFor<Description>} */ (fill(element, children));
}

/** @param {Child} children @returns {(Node | Memo)[]} */
export function flatten(children) {
  if (Array.isArray(children)) return children.flatMap(flatten);
  if (children == null || children === false || children === "") return [];
  return [typeof children === "object" ? children : new Text(String(children))];
}

/** @param {Node | Memo} child */
export function toNode(child) {
  if (child instanceof Node) return child;
  const element = child.build();
  keys.set(element, child.key);
  signatures.set(element, child.signature);
  return element;
}

/**
 * Replaces an element's children outright. Use `draw` for anything that is shown more than once.
 * @template {Element} E
 * @param {E} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...flatten(children).map(toNode));
  return element;
}

/** One of the symbols in templates/icons.html. @param {string} name */
export function icon(name) {
  const [svg, use] = ["svg", "use"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  use.setAttribute("href", `#icon-${name}`);
  svg.append(use);
  return svg;
}

/** @param {Child} label @param {() => unknown} onclick @param {Attributes} [attributes] */
export const button = (label, onclick, classes = "", attributes = {}) =>
  h(`button.${classes}`, { type: "button", onclick: () => void onclick(), ...attributes }, label);

/** @param {string} name @param {string} label @param {() => unknown} onclick @param {Attributes} [attributes] */
export const iconButton = (name, label, onclick, attributes = {}) =>
  button(icon(name), onclick, "quiet.square", { "aria-label": label, title: label, ...attributes });

/** @param {Child} text @param {string} [tone] One of "good", "warn", "bad" and "info". @param {string} [title] */
export const badge = (text, tone = "", title) => h(`span.badge.${tone}`, { title }, text);

/** @param {Child} label @param {Child} control */
export const field = (label, control) => h("label.field", {}, label, control);

/** @param {(string | number)[][]} pairs Each is `[value, label]`. @param {unknown} [chosen] */
export const options = (pairs, chosen) =>
  pairs.map(([value, label]) => h("option", { key: value, value, selected: value === chosen }, label));

/**
 * The terms of a `dl.facts`. Those without a value are left out.
 * @param {Child[][]} pairs Each is `[name, value]`.
 */
export const facts = (pairs) =>
  pairs.filter(([, value]) => value).map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]);

/** A form's fields, by name. @param {HTMLFormElement} form @param {HTMLElement | null} [submitter] */
export const formValues = (form, submitter) =>
  /** @type {Record<string, string>} */ (Object.fromEntries(new FormData(form, submitter)));
