// Optional date ranges in a job's form.

import { h } from "../../core/dom.js";
import { dayAfter } from "../../core/time.js";
import { field } from "../../ui/controls.js";

/**
 * @param {string} name the request's field
 * @param {string} label
 * @param {string} usual what stands in when it is left empty
 */
export function windowFields(name, label, usual) {
  const day = (/** @type {string} */ end) =>
    h("input", { type: "date", name: `${name}-${end}`, min: "2000-01-01", max: "2099-12-30" });
  return h(
    "fieldset",
    h("legend", label),
    h("div.fields", field("First day", day("first")), field("Last day", day("last"))),
    h("small", `By default, ${usual}.`),
  );
}

export const sourceFields = () =>
  windowFields("source", "Source: the earlier year", "the same season in the latest earlier year");

/** @param {FormData} values @param {string} name @returns {Api["WindowRequest"] | undefined} */
export function windowFrom(values, name) {
  const [first, last] = ["first", "last"].map((end) => String(values.get(`${name}-${end}`)));
  if (!first && !last) return undefined;
  if (!first || !last) throw new Error(`Give both the first and the last day of the ${name}, or neither.`);
  return { from: first, to: dayAfter(last) };
}
