// Loading, empty and failed states, and messages.

import { byId, fill, h } from "../core/dom.js";
import { sentence } from "../core/format.js";
import { address } from "../core/route.js";
import { icon } from "./icons.js";

/** @import { Content } from "../core/dom.js" */

const TOAST_MS = 6000;

/** @param {unknown} error */
export const isAbort = (error) => error instanceof DOMException && error.name === "AbortError";

/** @param {unknown} error */
export const explain = (error) => sentence(error instanceof Error ? error.message : String(error));

export const loading = () => h("div.loading", { role: "status" }, h("span.spinner"), "Loading…");

/** @param {"info" | "good" | "warning"} tone @param {Content[]} content */
export function notice(tone, ...content) {
  return h(`div.notice.${tone}`, icon(tone), h("div", ...content));
}

/** @param {unknown} error */
export const problem = (error) => h("div", { role: "alert" }, notice("warning", explain(error)));

/** @param {string} title @param {Content} advice @param {Content} [action] */
export function emptyState(title, advice, action) {
  return h("div.empty-state", h("p.title", title), h("p.muted", advice), action);
}

/** @param {unknown} error @param {() => unknown} retry */
export function failure(error, retry) {
  const again = h("button", { onclick: retry }, "Try again");
  return h("div", { role: "alert" }, emptyState("This could not be loaded", explain(error), again));
}

/** What a system without a champion needs next. @param {import("../main.js").Context} context */
export function nextStep({ system, isOperator }) {
  const [title, advice, view, action] =
    (system.data ?? system.feed)
      ? ["No model yet", "The data is in. Fit the first model, and forecasts appear here.", "models", "Fit a model"]
      : [
          "No trips yet",
          "Import recent trips and, if you have them, the same season of last year. A history of stock will do too.",
          "data",
          "Import data",
        ];
  if (!isOperator) return emptyState(title, "Forecasts appear once an operator has imported trips and fitted a model.");
  return emptyState(title, advice, h("a.button.primary", { href: address(view) }, action));
}

/** A part of a view that loads, and may fail, by itself. @param {() => Promise<Content>} load */
export function deferred(load) {
  const element = h("div.stack", loading());
  let latest = 0;
  const reload = async () => {
    const turn = ++latest;
    element.ariaBusy = "true";
    const content = await load().catch((error) => (isAbort(error) ? loading() : failure(error, reload)));
    if (turn !== latest) return;
    fill(element, content);
    element.ariaBusy = null;
  };
  void reload();
  return Object.assign(element, { reload });
}

/** @param {"good" | "warning"} tone @param {string} text */
export function toast(tone, text) {
  const message = byId("toasts").appendChild(notice(tone, text));
  setTimeout(() => message.remove(), tone === "good" ? TOAST_MS : 2 * TOAST_MS);
}

/**
 * What should be known before acting on an answer.
 * @param {Api["System"]} system @param {{warnings: Api["Warning"][]}} answer
 */
export const warnings = (system, answer) => [
  ...(system.archive
    ? [
        notice(
          "info",
          "The counts ended long ago, so the forecast starts where they end. Import newer trips to forecast today.",
        ),
      ]
    : []),
  ...answer.warnings.map(({ code, message }) =>
    notice(["implausible-counts", "stalled-feed"].includes(code) ? "warning" : "info", message),
  ),
];
