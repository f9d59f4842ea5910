// The stored models, and the changes of champion.

import { h } from "../../core/dom.js";
import { dotted } from "../../core/format.js";
import { address } from "../../core/route.js";
import { dateAndClock, days } from "../../core/time.js";
import { action, confirmed } from "../../ui/controls.js";
import { badge, card, folded, table } from "../../ui/layout.js";
import { toast } from "../../ui/states.js";
import { methodName } from "./methods.js";

/** @import { Context } from "../../main.js" */

const REASONS = {
  first: "The first model",
  won: "Won its contest",
  manual: "Promoted by hand",
  rollback: "Rolled back",
};

/**
 * @param {Context} context
 * @param {string} verb
 * @param {string} question
 * @param {string} path
 * @param {object} [body]
 */
async function switchChampion({ api, system, refresh }, verb, question, path, body) {
  if (!(await confirmed(question, "Every forecast comes from it at once. The present champion stays stored.", verb)))
    return;
  /** @type {Api["Promotion"]} */
  const promotion = await api.send("POST", path, { ...body, expected_champion: system.champion });
  toast("good", `Model ${promotion.model} is now the champion.`);
  await refresh();
}

/** @param {Context} context @param {Api["Model"]} model */
export function promoteButton(context, { id, champion }) {
  if (!context.isOperator || champion) return null;
  const promote = () =>
    switchChampion(context, "Promote", `Make model ${id} the champion?`, "promotions", { model: id });
  return action("Promote", promote, { "aria-label": `Promote model ${id}` });
}

/** @param {Api["Model"]} model */
function link({ id, champion }) {
  return h(
    "span.marked",
    h("a", { href: address("report", { model: id }) }, `Model ${id}`),
    champion && badge("Champion", "good"),
  );
}

/** @param {Context} context @param {Api["Model"][]} models @param {Api["Promotion"][]} promotions */
export function storedCard(context, models, promotions) {
  const earlier = context.system.rollback_to;
  const rollBack = () => switchChampion(context, "Roll back", `Roll back to model ${earlier}?`, "rollback");
  const changes = table("Changes of champion", promotions, 10, [
    ["When", ({ created_at }) => dateAndClock(created_at)],
    ["Champion", ({ model }) => `Model ${model}`],
    ["Why", ({ reason }) => REASONS[reason]],
    ["By", ({ created_by }) => created_by, "wide-only"],
  ]);
  return card(
    {
      title: "Stored models",
      note: "The champion serves the forecasts. Open a model to read its report.",
      tools: context.isOperator && earlier != null && action("Roll back", rollBack),
    },
    table("Stored models", models, 10, [
      ["Model", link],
      ["Method", ({ settings }) => dotted(methodName(settings.method), settings.preset === "paper" && "paper preset")],
      ["Target", ({ target }) => days(target), "wide-only"],
      ["Source", ({ source }) => (source ? days(source) : "None"), "wide-only"],
      ["Fitted", ({ created_at }) => dateAndClock(created_at), "wide-only"],
      context.isOperator && ["Actions", (model) => promoteButton(context, model), "actions"],
    ]),
    promotions.length > 0 && folded("Changes of champion", changes),
  );
}
