// Building elements. Strings only ever become text nodes, so a tag or a file name cannot turn into markup.

export const $ = (selector, within = document) => within.querySelector(selector);
export const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];

/** `h("a.button", { href, onclick }, "Text")`. Attributes and children that are null or false are left out. */
export function h(description, attributes, ...children) {
  const [tag, ...classes] = description.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (value == null || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

/** Like `fill`, but children that stay are not touched, so they keep their focus and hover. */
export function arrange(element, children) {
  const wanted = new Set(children);
  for (const child of [...element.children]) if (!wanted.has(child)) child.remove();
  children.forEach((child, index) => {
    if (element.children[index] !== child) element.insertBefore(child, element.children[index] ?? null);
  });
}

/** One of the symbols in templates/icons.html. */
export function icon(name) {
  const [svg, use] = ["svg", "use"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  use.setAttribute("href", `#icon-${name}`);
  svg.append(use);
  return svg;
}

export const button = (label, onclick, classes = "") => h(`button.${classes}`, { type: "button", onclick }, label);

export const iconButton = (name, label, onclick, attributes) =>
  h("button.quiet.square", { type: "button", "aria-label": label, title: label, onclick, ...attributes }, icon(name));

/** The tone is "good", "warn", "bad", "info" or "". */
export const badge = (text, tone = "") => h(`span.badge.${tone}`, {}, text);

export const field = (label, control) => h("label.field", {}, label, control);

/** From `[value, label]` pairs. */
export const options = (pairs, chosen) =>
  pairs.map(([value, label]) => h("option", { value, selected: value === chosen }, label));

/** The terms of a `dl.facts`, from `[name, value]` pairs. Those without a value are left out. */
export const facts = (pairs) =>
  pairs.filter(([, value]) => value).map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]);
