// Watches a job.

import { fill, h } from "../../core/dom.js";
import { capitalised, percent } from "../../core/format.js";
import { dateAndClock } from "../../core/time.js";
import { action } from "../../ui/controls.js";
import { explain, notice, problem } from "../../ui/states.js";

/** @import { Context } from "../../main.js" */

const POLL_MS = 600;
const STAGES = new Map([
  ["anchor", "Fitting the anchor"],
  ["generator", "Training the generator"],
  ["transport", "Transporting the earlier year"],
  ["predictor", "Fitting the predictor"],
  ["comparing", "Comparing with the champion"],
  ["storing", "Storing the model"],
]);

/** @param {Api["Job"]} job */
export const isUnderWay = ({ state }) => state === "queued" || state === "running";

/** Newest first. @param {Context} context @param {Api["JobKind"]} kind */
export async function jobsOf({ api, system }, kind) {
  /** @type {Api["Job"][]} */
  const jobs = await api.list("/jobs", { system: system.slug });
  return jobs.filter((job) => job.kind === kind);
}

/** Why a job left nothing behind, if so. @param {Api["Job"]} job */
export function shortfall({ kind, state, error, created_at }) {
  const which = `The ${kind} of ${dateAndClock(created_at)}`;
  if (state === "cancelled") return notice("info", `${which} was cancelled. It stored nothing.`);
  return state === "failed" && notice("warning", h("strong", `${which} failed. `), explain(error));
}

/** @param {Api["Job"]} job */
function activity({ state, stage }) {
  return state === "queued" ? "Waiting for a worker" : (STAGES.get(stage ?? "") ?? capitalised(stage ?? "starting"));
}

/** Shows its progress, and refreshes the view when it ends. @param {Context} context @param {Api["Job"]} job */
export function jobProgress({ api, isOperator, signal, refresh }, job) {
  const [stage, share, trouble] = [h("strong", { role: "status" }), h("span.muted"), h("div")];
  const bar = h("progress", { max: 1, "aria-label": `Progress of the ${job.kind}` });
  const show = () => {
    if (stage.textContent !== activity(job)) fill(stage, activity(job));
    fill(share, percent(job.progress));
    bar.value = job.progress;
    setTimeout(poll, POLL_MS);
  };
  const poll = async () => {
    try {
      job = await api.get(`/jobs/${job.id}`);
      fill(trouble);
    } catch (error) {
      // The job outlives a lost connection, so the watch does too.
      if (!signal.aborted && !trouble.hasChildNodes()) fill(trouble, problem(error));
    }
    if (signal.aborted) return;
    if (isUnderWay(job)) show();
    else await refresh();
  };
  show();
  const cancel = () => api.send("POST", `/jobs/${job.id}/cancel`).then(refresh);
  return h(
    "div.stack",
    h("div.row.apart", stage, share),
    bar,
    trouble,
    h("small", `Started ${dateAndClock(job.created_at)} by ${job.created_by}. It carries on if you leave.`),
    isOperator && h("div.row", action("Cancel", cancel)),
  );
}
