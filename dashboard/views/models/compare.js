// Backtests the methods against each other.

import { h } from "../../core/dom.js";
import { address, amend, parameters } from "../../core/route.js";
import { dateAndClock } from "../../core/time.js";
import { checkbox, field, form, select } from "../../ui/controls.js";
import { card, folded, page } from "../../ui/layout.js";
import { emptyState, nextStep } from "../../ui/states.js";
import { isUnderWay, jobProgress, jobsOf, shortfall } from "./job.js";
import { METHODS } from "./methods.js";
import { scoresCard } from "./scores.js";
import { sourceFields, windowFields, windowFrom } from "./windows.js";

/** @import { Context } from "../../main.js" */

const USUAL_METHODS = ["gen-rotda", "fine-tune", "source-only", "anchor-only"];
const HEADING = {
  title: "Compare methods",
  note: "Each is fitted on earlier weeks, and scored on hours that it has not seen.",
  parent: "models",
};

/** @param {Context} context */
function comparisonForm({ api, refresh }) {
  const boxes = Object.entries(METHODS).map(([value, [name, title]]) =>
    checkbox(h("span", { title }, name), { name: "methods", value, checked: USUAL_METHODS.includes(value) }),
  );
  const seeds = h("input", { type: "number", min: 1, max: 20, value: 1, required: true });
  const start = async (/** @type {FormData} */ values) => {
    const methods = values.getAll("methods");
    if (methods.length === 0) throw new Error("Choose at least one method.");
    const [source, target, test] = ["source", "target", "test"].map((name) => windowFrom(values, name));
    await api.send("POST", "evaluations", { methods, seeds: seeds.valueAsNumber, source, target, test });
    amend({ job: null });
    await refresh();
  };
  const more = [
    windowFields("test", "Test: the hours to score", "the newest week"),
    windowFields("target", "Target: the weeks before it", "the four weeks before the test"),
    sourceFields(),
    field("Seeds", seeds, "More seeds show how much of a difference is chance."),
  ];
  return form(
    "Run comparison",
    start,
    h("fieldset", h("legend", "Methods"), h("div.fields", boxes)),
    folded("Dates and seeds", more),
  );
}

/** @param {Context} context @param {Api["Job"][]} jobs newest first */
async function results(context, jobs) {
  const finished = jobs.filter((job) => job.state === "succeeded");
  const shown = finished.find(({ id }) => String(id) === parameters().get("job")) ?? finished.at(0);
  const advice = context.isOperator
    ? "Choose some methods and run one. It changes no model."
    : "An operator can run one.";
  if (!shown) return h("section.card", emptyState("No comparison yet", advice));
  const labels = Object.fromEntries(
    finished.map(({ id, created_at }) => [id, `No. ${id}, ${dateAndClock(created_at)}`]),
  );
  const picker = select(labels, String(shown.id), { "aria-label": "Comparison" });
  picker.onchange = () => (location.hash = address("compare", { job: picker.value }));
  const { result } = await context.api.get(`/jobs/${shown.id}`);
  return scoresCard(context, shown.id, result, finished.length > 1 && picker);
}

/** @param {Context} context */
export async function compareView(context) {
  if (!context.system.data) return page(HEADING, h("section.card", nextStep(context)));
  const jobs = await jobsOf(context, "evaluation");
  const underWay = jobs.filter(isUnderWay).map((job) => jobProgress(context, job));
  const start = context.isOperator && [jobs.length > 0 && shortfall(jobs[0]), comparisonForm(context)];
  const [main, side] = [await results(context, jobs), underWay.length > 0 ? underWay : start];
  return page(HEADING, side ? h("div.columns.main-first.ragged", main, card({ title: "New comparison" }, side)) : main);
}
