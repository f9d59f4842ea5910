// Starts a re-adaptation, by hand or by schedule, and tells how the last one ended.

import { fill, h } from "../../core/dom.js";
import { number } from "../../core/format.js";
import { address } from "../../core/route.js";
import { dateAndClock } from "../../core/time.js";
import { field, form, select } from "../../ui/controls.js";
import { card, folded } from "../../ui/layout.js";
import { explain, nextStep, notice, toast } from "../../ui/states.js";
import { isUnderWay, jobProgress, shortfall } from "./job.js";
import { METHODS, methodName } from "./methods.js";
import { sourceFields, windowFields, windowFrom } from "./windows.js";

/** @import { Context } from "../../main.js" */

/** @type {Record<Api["Schedule"], string>} */
const SCHEDULES = {
  never: "Only by hand",
  "when-recommended": "When recommended",
  monthly: "After each month of data",
  yearly: "After each year of data",
};
/** @type {Record<string, [name: string, about: string]>} */
const CHOICES = {
  ...METHODS,
  auto: ["Best of all nine", "Tries every method on held-back hours, which takes longer."],
};

/** @param {Context} context */
function adaptationForm({ api, system, refresh }) {
  const method = select(
    Object.fromEntries(Object.entries(CHOICES).map(([choice, [name]]) => [choice, name])),
    "gen-rotda",
  );
  const about = h("span", CHOICES[method.value][1]);
  method.onchange = () => fill(about, CHOICES[method.value][1]);
  const seed = h("input", { type: "number", min: 0, max: 2 ** 32 - 1, value: 0, required: true });
  const start = async (/** @type {FormData} */ values) => {
    const [source, target] = ["source", "target"].map((name) => windowFrom(values, name));
    await api.send("POST", "adaptations", { method: method.value, seed: seed.valueAsNumber, source, target });
    await refresh();
  };
  const more = [
    windowFields("target", "Target: the recent weeks", "the newest four weeks"),
    sourceFields(),
    field("Seed", seed, "The same data and seed give the same model."),
  ];
  const label = system.champion == null ? "Fit the first model" : "Re-adapt now";
  return form(label, start, field("Method", method, about), folded("Dates and seed", more));
}

/** @param {Context} context */
function scheduleField({ api, system, isOperator }) {
  const current = () => SCHEDULES[system.schedule].toLowerCase();
  if (!isOperator) return h("p.divided.muted", `Schedule: ${current()}.`);
  const schedule = select(SCHEDULES, system.schedule, { id: "schedule" });
  schedule.onchange = async () => {
    try {
      system.schedule = (await api.send("PUT", `/systems/${system.slug}`, { schedule: schedule.value })).schedule;
      toast("good", `Schedule saved: ${current()}.`);
    } catch (error) {
      schedule.value = system.schedule;
      toast("warning", explain(error));
    }
  };
  return h("div.divided", field("Schedule", schedule));
}

/** @param {Api["Job"]} job one that has ended, with its result */
function outcome(job) {
  const result = job.result;
  if (!result || !("model" in result)) return shortfall(job);
  const ranking = result.ranking.map(({ method, scores }) => `${methodName(method)} ${number(scores.pinball, 4)}`);
  return notice(
    result.promoted ? "good" : "info",
    h("strong", `Last run: model ${result.model}, ${dateAndClock(job.finished_at ?? job.created_at)}`),
    [result.decision, ...result.notes].map((text) => h("p", text)),
    ranking.length > 0 && h("p", `Pinball loss by method: ${ranking.join(", ")}.`),
    h("a", { href: address("report", { model: result.model }) }, "Read its report"),
  );
}

/** @param {Context} context @param {Api["Job"][]} jobs the adaptations, newest first */
export async function adaptationCard(context, jobs) {
  const { api, system, isOperator } = context;
  const heading = {
    title: "Adaptation",
    note: "A new model takes over only if it does better on held-back hours, or as well with newer data.",
  };
  if (!system.data && !system.feed) return card(heading, nextStep(context));
  const underWay = jobs.filter(isUnderWay).map((job) => jobProgress(context, job));
  if (underWay.length > 0) return card(heading, underWay, scheduleField(context));
  const last = jobs.length > 0 && outcome(await api.get(`/jobs/${jobs[0].id}`));
  return card(heading, last, isOperator && adaptationForm(context), scheduleField(context));
}
