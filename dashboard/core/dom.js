// Builds elements. Strings always become text, so nothing that a user wrote is read as markup.

/** @typedef {Node | string | null | undefined | false} Leaf */
/** @typedef {Leaf | (Leaf | (Leaf | Leaf[])[])[]} Content */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes */
/**
 * @template {string} Selector
 * @typedef {(Selector extends `${infer Tag}.${string}` ? Tag : Selector) & keyof HTMLElementTagNameMap} TagOf
 */

/**
 * Makes an element from a selector such as `p.muted`, and any mix of attributes and content.
 * @template {string} Selector
 * @param {Selector} selector
 * @param {(Attributes | Content)[]} parts
 */
export function h(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(/** @type {TagOf<Selector>} */ (tag));
  if (classes.length > 0) element.classList.add(...classes.filter(Boolean));
  for (const part of parts) {
    if (!part || typeof part === "string" || part instanceof Node || Array.isArray(part))
      element.append(...leaves([part]));
    else setAttributes(element, part);
  }
  return element;
}

/** @param {Element} element @param {Attributes} attributes */
export function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.replace(/^on/, ""), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : String(value));
  }
}

/** @param {Content[]} content */
function leaves(content) {
  return content.flat(3).filter((leaf) => leaf instanceof Node || typeof leaf === "string");
}

/** @param {Element} element @param {Content[]} content */
export function fill(element, ...content) {
  element.replaceChildren(...leaves(content));
}

/** @param {string} id of an element that index.html has */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}
