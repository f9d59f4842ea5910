// The result of a comparison.

import { rankingChart } from "../../charts/ranking.js";
import { h } from "../../core/dom.js";
import { counted, dotted, number, percent, signedPercent } from "../../core/format.js";
import { days } from "../../core/time.js";
import { csvButton } from "../../ui/controls.js";
import { card, table } from "../../ui/layout.js";
import { methodName } from "./methods.js";

/** @param {Api["MethodScores"]} row */
const rowName = ({ method, abnormal }) => dotted(methodName(method), abnormal > 0 && `${percent(abnormal)} abnormal`);

/** @param {Api["MethodScores"]} row */
const errorWithSpread = ({ mae, mae_spread }) => [
  number(mae, 3),
  !!mae_spread && h("span.muted", ` ±${number(mae_spread, 3)}`),
];

/** @param {number} hours @returns {import("../../ui/layout.js").Column<Api["MethodScores"]>} */
function errorAhead(hours) {
  return [
    `MAE at ${hours} h`,
    (row) => number(row.by_horizon.find(({ horizon }) => horizon === hours)?.mae, 3),
    "figure wide-only",
  ];
}

/**
 * @param {import("../../main.js").Context} context @param {number} job @param {Api["EvaluationResult"]} result
 * @param {Node | false} picker of another comparison
 */
export function scoresCard({ api }, job, { scores, baselines, test, stations, seeds }, picker) {
  const rows = [...scores, ...baselines].sort((a, b) => (a.mae ?? Number.MAX_VALUE) - (b.mae ?? Number.MAX_VALUE));
  const [nearest, ...further] = scores[0]?.by_horizon.map(({ horizon }) => horizon) ?? [];
  const ahead = nearest ? `, ${counted(nearest, "hour")} ahead` : "";
  return card(
    {
      title: "Error by method",
      note: dotted(`Tested on ${days(test)}`, counted(stations, "station"), counted(seeds, "seed")),
      tools: [picker, csvButton(api, "scores", `/jobs/${job}/scores`, () => ({}))],
    },
    rankingChart("Mean absolute error of each method, best first", rows.map(rowName), ".3f", [
      {
        name: "MAE",
        values: rows.map(({ mae }) => mae),
        colour: ({ calm, accent }) => rows.map((row) => (baselines.includes(row) ? calm : accent)),
      },
    ]),
    h(
      "small",
      `Mean absolute error (MAE) in departures a station-hour${ahead}. Lower is better. Grey bars are baselines.`,
    ),
    table("Scores", rows, 25, [
      ["Method", rowName],
      ["MAE", errorWithSpread, "figure"],
      ...further.map(errorAhead),
      ["RMSE", ({ rmse }) => number(rmse, 3), "figure wide-only"],
      ["Pinball", ({ pinball }) => number(pinball, 3), "figure"],
      ["Bias", ({ bias }) => signedPercent(bias), "figure"],
      ["In 80% range", ({ coverage }) => percent(coverage), "figure wide-only"],
    ]),
  );
}
