// The models: how the champion fares, and the way to a new one.

import { h } from "../../core/dom.js";
import { address } from "../../core/route.js";
import { days } from "../../core/time.js";
import { page } from "../../ui/layout.js";
import { notice } from "../../ui/states.js";
import { accuracyCard } from "./accuracy.js";
import { adaptationCard } from "./adapt.js";
import { jobsOf } from "./job.js";
import { methodName } from "./methods.js";
import { storedCard } from "./stored.js";

/** @param {Api["Model"] | undefined} champion */
function whoServes(champion) {
  if (!champion) return "No model serves forecasts yet.";
  return `Model ${champion.id} serves the forecasts: ${methodName(champion.settings.method)}, adapted to ${days(champion.target)}.`;
}

/** @param {import("../../main.js").Context} context */
export async function modelsView(context) {
  const { api, system } = context;
  // Jobs come first: one that ends meanwhile is then still watched, and its model cannot be missed.
  const jobs = await jobsOf(context, "adaptation");
  /** @type {[Api["Model"][], Api["Promotion"][], Api["Monitoring"], Node]} */
  const [models, promotions, monitoring, adaptation] = await Promise.all([
    api.list("models"),
    api.list("promotions"),
    api.get("monitoring"),
    adaptationCard(context, jobs),
  ]);
  const champion = models.find((model) => model.champion);
  const { due, reason } = monitoring.recommendation;
  const tools = system.data && h("a.button", { href: address("compare") }, "Compare methods");
  return page(
    { title: "Models", note: whoServes(champion), tools },
    champion && notice(due ? "warning" : "info", h("strong", "Recommendation. "), reason),
    champion ? h("div.columns.main-first", accuracyCard(monitoring), adaptation) : h("div.narrow", adaptation),
    models.length > 0 && storedCard(context, models, promotions),
  );
}
