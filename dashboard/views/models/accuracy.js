// How the forecasts that were issued have fared.

import { chart } from "../../charts/chart.js";
import { line, rule } from "../../charts/traces.js";
import { fill, h } from "../../core/dom.js";
import { number, percent, signedPercent } from "../../core/format.js";
import { segmented } from "../../ui/controls.js";
import { card, stat, stats } from "../../ui/layout.js";
import { emptyState } from "../../ui/states.js";

const MEASURES = {
  mae: { name: "Error", about: "Mean absolute error, in trips a station-hour. Lower is better.", format: ".2f" },
  bias: { name: "Bias", about: "How far the day’s forecast total was above its count. Zero is best.", format: ".0%" },
  coverage: { name: "Ranges", about: "The share of counts within the 80% range. 80% is best.", format: ".0%" },
};
const REPLAYED = " Days whose counts came in a later file were forecast afterwards, from the counts before them.";

/** @typedef {keyof typeof MEASURES} Measure */

/** @param {Api["MonitoredDay"][]} days @param {Measure} measure */
function accuracyChart(days, measure) {
  const { about, format } = MEASURES[measure];
  const dates = days.map(({ date }) => date);
  const [ours, usual] = [days.map((day) => day.scores[measure]), days.map((day) => day.baseline[measure])];
  const takeovers = days.filter((day, index) => index > 0 && day.model !== days[index - 1].model);
  const mode = days.length > 60 ? "lines" : "lines+markers";
  return chart(`By day: ${about}`, 320, (colours, width) => ({
    data: [
      { ...line("dockcast", dates, ours, { color: colours.accent }, format), mode },
      {
        ...line("Hour-of-week average", dates, usual, { color: colours.muted, width: 1.5, dash: "dot" }, format),
        mode,
        marker: { size: 4 },
      },
    ],
    layout: {
      shapes: takeovers.map(({ date, model }) => ({
        ...rule(date, colours.muted),
        label: { text: `Model ${model}`, textposition: "start", textangle: 0, xanchor: "left", yanchor: "bottom" },
      })),
      xaxis: {
        type: "date",
        tickformat: "%-d %b",
        hoverformat: "%a %-d %b %Y",
        ...(days.length < 6 ? { tickvals: dates } : { nticks: Math.min(days.length, Math.round(width / 70)) }),
      },
      yaxis: { tickformat: format, rangemode: measure === "coverage" ? "normal" : "tozero" },
    },
  }));
}

/** @param {Api["Monitoring"]} monitoring */
function pooled({ scores, baseline }) {
  if (scores.count === 0) return null;
  return stats(
    stat("Error", number(scores.mae, 2), `hour-of-week average: ${number(baseline.mae, 2)}`),
    stat("Bias", signedPercent(scores.bias), "forecast over counted"),
    stat("Within the 80% range", percent(scores.coverage), "of station-hours"),
  );
}

/** @param {Api["Monitoring"]} monitoring */
export function accuracyCard(monitoring) {
  const title = "Accuracy over time";
  // The day on which the data ends has only its first, quiet hours, and would look like a triumph.
  const lastDay = monitoring.data_ends?.slice(0, 10);
  const days = monitoring.days.filter((day) => day.scores.count > 0 && day.date !== lastDay);
  if (days.length === 0) {
    const advice =
      "Each day’s forecast is scored when its counts come in. Import the trips that follow the model’s target.";
    return card({ title }, emptyState("No day is scored yet", advice));
  }
  const holder = h("div.stack");
  const footnote = days.some((day) => day.replayed) && REPLAYED;
  const show = () =>
    fill(holder, accuracyChart(days, measure.value), h("small", MEASURES[measure.value].about, footnote));
  const choices = /** @type {Measure[]} */ (Object.keys(MEASURES));
  const measure = segmented(
    { name: "measure", label: "Measure", choices, describe: (choice) => MEASURES[choice].name },
    show,
  );
  show();
  const note = "Day-ahead departures. The figures pool up to 14 of the champion’s latest days.";
  return card({ title, note, tools: measure.element }, pooled(monitoring), holder);
}
