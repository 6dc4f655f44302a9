// Drawing by identity. What is on the page is changed to match what was built, and is never replaced without need.
// So the focus, typed text, the caret, scrolling and open <details> all outlive a redraw.

import { flatten, handlerNames, keys, signatures, toNode } from "./dom.js";
import { showValue } from "./typing.js";

/**
 * Makes `children` the content of `parent`. Give each item of a list a `key`; the others are matched in order.
 * The elements passed in may be thrown away, so a handler reaches its own through `event.currentTarget`.
 * @template {Element} E
 * @param {E} parent
 * @param {Child[]} children
 */
export function draw(parent, ...children) {
  const existing = Map.groupBy(parent.childNodes, identity);
  const nodes = flatten(children).map((child) => reuse(existing.get(identity(child))?.shift(), child));
  for (const leftOver of [...existing.values()].flat()) leftOver.remove();
  arrange(parent, nodes);
  return parent;
}

/**
 * A child of `draw` that is built again only when `inputs` have changed.
 * @param {string} key
 * @param {unknown} inputs Everything that `build` reads. It is compared as JSON.
 * @param {() => HTMLElement} build
 * @returns {Memo}
 */
export const memo = (key, inputs, build) => ({ key, signature: JSON.stringify(inputs), build });

/** @param {Node | Memo} child */
function identity(child) {
  const key = child instanceof Node ? keys.get(child) : child.key;
  if (key !== undefined) return `key ${key}`;
  return child instanceof Element ? `${child.nodeName} ${child.classList[0]} ${child.getAttribute("name")}` : "text";
}

/** @param {Node | undefined} old @param {Node | Memo} child */
function reuse(old, child) {
  if (old === child) return old;
  if (old && !(child instanceof Node) && signatures.get(old) === child.signature) return old;
  const fresh = toNode(child);
  if (!old) return fresh;
  if (old.nodeName !== fresh.nodeName) {
    old.parentNode?.removeChild(old);
    return fresh;
  }
  if (old instanceof Element && fresh instanceof Element) update(old, fresh);
  else if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
  signatures.set(old, signatures.get(fresh) ?? "");
  return old;
}

/** @param {Element} old @param {Element} fresh */
function update(old, fresh) {
  copyAttributes(old, fresh);
  const handlers = handlerNames.get(fresh) ?? [];
  for (const name of [...(handlerNames.get(old) ?? []), ...handlers]) Reflect.set(old, name, Reflect.get(fresh, name));
  handlerNames.set(old, handlers);

  const chosen = fresh instanceof HTMLSelectElement && fresh.querySelector("[selected]") ? fresh.value : null;
  const drawsItself = old.localName.includes("-");
  if (!drawsItself) draw(old, [...fresh.childNodes]);

  if (old instanceof HTMLSelectElement && chosen !== null) old.value = chosen;
  if (old instanceof HTMLTextAreaElement) showValue(old, old.defaultValue);
  if (old instanceof HTMLInputElement) {
    if (old.type === "checkbox" || old.type === "radio") old.checked = old.defaultChecked;
    else if (old.type !== "file") showValue(old, old.defaultValue);
  }
}

/** These say what the user did with an element, which no redraw takes back. */
const USERS_OWN = ["open", "aria-invalid"];

/** @param {Element} old @param {Element} fresh */
function copyAttributes(old, fresh) {
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (value === old.getAttribute(name) || USERS_OWN.includes(name)) continue;
    // The security policy allows styles only through the object model.
    if (name === "style" && old instanceof HTMLElement) old.style.cssText = value ?? "";
    else if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
}

/** A node that is moved loses the focus, so the others are moved round the one that has it. */
function arrange(/** @type {Element} */ parent, /** @type {Node[]} */ nodes) {
  let place = parent.firstChild;
  for (const node of nodes) {
    if (node === place || (node.parentNode === parent && node.contains(document.activeElement)))
      place = node.nextSibling;
    else parent.insertBefore(node, place);
  }
}
