// Buttons, fields and forms.

import { fill, h } from "../core/dom.js";
import { amend, chosen } from "../core/route.js";
import { icon } from "./icons.js";
import { explain, isAbort, problem, toast } from "./states.js";

/** @import { Client, Query } from "../core/client.js" */
/** @import { Attributes, Content } from "../core/dom.js" */

/** @param {import("./icons.js").IconName} name @param {string} label @param {() => unknown} onclick */
export function iconButton(name, label, onclick) {
  return h("button.icon-only", { type: "button", "aria-label": label, title: label, onclick }, icon(name));
}

/**
 * Runs one piece of work at a time. A `disabled` button would lose the focus.
 * @param {HTMLElement} button @param {() => Promise<unknown>} work
 */
async function whileBusy(button, work) {
  if (button.ariaDisabled) return;
  button.ariaDisabled = "true";
  await work().finally(() => (button.ariaDisabled = null));
}

/**
 * A button whose work takes time and may fail.
 * @param {Content} label @param {() => Promise<unknown>} work @param {Attributes} attributes
 */
export function action(label, work, attributes = {}) {
  const button = h("button", { type: "button" }, attributes, label);
  button.onclick = () => whileBusy(button, work).catch((error) => isAbort(error) || toast("warning", explain(error)));
  return button;
}

/** @param {Client} api @param {string} name @param {string} path @param {() => Query} query */
export function csvButton(api, name, path, query) {
  const save = () => api.download(`${name}.csv`, path, query());
  return action([icon("download"), "CSV"], save, { "aria-label": `Download the ${name} as CSV` });
}

/**
 * A form that shows a refusal beside its button.
 * @param {string} label @param {(values: FormData) => Promise<unknown>} submit @param {Content[]} fields
 */
export function form(label, submit, ...fields) {
  const [button, outcome] = [h("button.primary", label), h("div")];
  const element = h("form.stack", ...fields, outcome, h("div.row", button));
  element.onsubmit = (event) => {
    event.preventDefault();
    fill(outcome);
    whileBusy(button, () => submit(new FormData(element))).catch((error) => fill(outcome, problem(error)));
  };
  return element;
}

/** @param {string} label @param {HTMLElement} control @param {Content} [hint] */
export function field(label, control, hint) {
  return h("div.field", h("label", h("span", label), control), hint && h("small", hint));
}

/** @param {Content} label @param {Attributes} attributes */
export const checkbox = (label, attributes) => h("label.check", h("input", { type: "checkbox" }, attributes), label);

/** @param {Record<string, string>} labels by value @param {string | null} value @param {Attributes} attributes */
export function select(labels, value, attributes = {}) {
  const options = Object.entries(labels).map(([option, label]) =>
    h("option", { value: option, selected: option === value }, label),
  );
  return h("select", attributes, options);
}

/**
 * A row of choices, of which one holds. The address remembers it, as the parameter `name`.
 * @template {string | number} T
 * @param {{name: string, label: string, choices: readonly T[], describe: (choice: T) => string, usual?: T}} offer
 * @param {() => void} onChoice
 */
export function segmented({ name, label, choices, describe, usual = choices[0] }, onChoice) {
  const element = h("div.segmented", { role: "radiogroup", "aria-label": label, hidden: choices.length < 2 });
  const control = { element, value: chosen(name, choices) ?? usual };
  for (const choice of choices) {
    const onchange = () => {
      amend({ [name]: (control.value = choice) });
      onChoice();
    };
    const state = { name, id: `${name}-${choice}`, checked: choice === control.value, onchange };
    element.append(h("label", h("input", { type: "radio" }, state), describe(choice)));
  }
  return control;
}

/** @param {string} question @param {string} consequence @param {string} verb @returns {Promise<boolean>} */
export function confirmed(question, consequence, verb) {
  const buttons = h(
    "form.row",
    { method: "dialog" },
    h("button", "Cancel"),
    h("button.primary", { value: "yes" }, verb),
  );
  const dialog = h("dialog", { "aria-label": question }, h("h2", question), h("p.muted", consequence), buttons);
  document.body.appendChild(dialog).showModal();
  // Going back in the history must not leave a question about the view that was left.
  const dismiss = () => dialog.close();
  addEventListener("hashchange", dismiss);
  return new Promise((resolve) => {
    dialog.onclose = () => {
      removeEventListener("hashchange", dismiss);
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}
