// The pieces that views are laid out with.

import { h } from "../core/dom.js";
import { capitalised, number } from "../core/format.js";
import { address } from "../core/route.js";
import { icon } from "./icons.js";

/** @import { Content } from "../core/dom.js" */
/** @typedef {{title: string, note?: Content, tools?: Content}} Heading */

/** @param {"h1" | "h2"} level @param {Heading} heading */
function header(level, { title, note, tools }) {
  return h("header", h("div", h(level, title), note && h("p.muted", note)), tools && h("div.row", tools));
}

/** @param {Heading & {parent?: string}} heading the parent is the view to go back to @param {Content[]} content */
export function page({ parent, ...heading }, ...content) {
  const back = parent && h("a.back", { href: address(parent) }, icon("back"), capitalised(parent));
  return h("div.page", back, header("h1", heading), ...content);
}

/** @param {Heading} heading @param {Content[]} content */
export const card = (heading, ...content) =>
  h("section.card", { "aria-label": heading.title }, header("h2", heading), ...content);

/** @param {string} label @param {Content} value @param {Content} [note] */
export const stat = (label, value, note) =>
  h("div.stat", h("dt", label), h("dd.value", value), note && h("dd.muted", note));

/** @param {Content[]} items made by `stat` */
export const stats = (...items) => h("dl.stats", ...items);

/** @param {string} text @param {"" | "good" | "warning"} tone */
export const badge = (text, tone = "") => h(`span.badge.${tone}`, text);

/** @param {string} summary @param {Content[]} content */
export const folded = (summary, ...content) => h("details", h("summary", summary), h("div.stack", ...content));

/**
 * Its classes may be `figure`, `wide-only` and `actions`.
 * @template Row
 * @typedef {[title: string, cell: (row: Row) => Content, classes?: string]} Column
 */

/**
 * A table that grows by `step` rows at a time, so that thousands of rows cost nothing.
 * @template Row
 * @param {string} label @param {Row[]} rows @param {number} step @param {(Column<Row> | false)[]} offered
 */
export function table(label, rows, step, offered) {
  const columns = offered.filter((column) => column !== false);
  const titles = columns.map(([title, , classes]) => h("th", { scope: "col", class: classes }, h("span", title)));
  const cells = (/** @type {Row} */ row) => columns.map(([, cell, classes]) => h("td", { class: classes }, cell(row)));
  const [body, more] = [h("tbody"), h("button.more", { type: "button", onclick: grow })];
  function grow() {
    body.append(...rows.slice(body.rows.length, body.rows.length + step).map((row) => h("tr", cells(row))));
    more.hidden = body.rows.length === rows.length;
    more.textContent = `Show more (${number(rows.length - body.rows.length)} left)`;
  }
  grow();
  const scroller = { tabindex: 0, role: "group", "aria-label": label };
  return h("div.stack", h("div.scroller", scroller, h("table", h("thead", h("tr", titles)), body)), more);
}
