// The months to come, beside the same months of earlier years.

import { faded } from "../core/theme.js";
import { monthName, yearsBefore } from "../core/time.js";
import { chart } from "./chart.js";
import { band, line } from "./traces.js";

/** How many earlier years are drawn. */
const YEARS = 3;

/**
 * The departures of a month some years earlier, if all of it is known.
 * @param {Api["PastMonth"][]} past @param {string} month @param {number} years
 */
export function earlier(past, month, years) {
  const found = past.find((other) => other.month === yearsBefore(month, years));
  return found?.whole ? found.departures : null;
}

/** Labels every few months, with the year on a line of its own. @param {string[]} names @param {number} step */
function ticks(names, step) {
  const tickvals = names.filter((_, index) => index % step === 0);
  return { tickvals, ticktext: tickvals.map((name) => name.replace(" ", "<br>")) };
}

/** @param {Api["MonthOutlook"][]} months @param {Api["PastMonth"][]} past */
export function outlookChart(months, past) {
  const names = months.map(({ month }) => monthName(month));
  const [low, high] = ["p10", "p90"].map((level) => months.map(({ departures }) => departures.quantiles[level]));
  const means = months.map(({ departures }) => departures.mean);
  const years = Array.from({ length: YEARS }, (_, index) => ({
    name: index === 0 ? "A year before" : `${index + 1} years before`,
    counts: months.map(({ month }) => earlier(past, month, index + 1)),
    opacity: 0.9 - 0.3 * index,
  })).filter(({ counts }) => counts.some((count) => count != null));
  const label = "Departures by month: the outlook with its 80% range, and the same months of earlier years";
  return chart(label, 340, (colours, width) => ({
    data: [
      ...band(names, low, high, colours.accent),
      ...years.map(({ name, counts, opacity }) => ({
        ...line(name, names, counts, { color: faded(colours.ink, opacity), width: 1.5 }),
        mode: /** @type {const} */ ("lines+markers"),
      })),
      {
        ...line("Outlook", names, means, { color: colours.accent, width: 2.5 }),
        mode: "lines+markers",
        marker: { size: 9, symbol: months.map(({ guess }) => (guess ? "circle-open" : "circle")) },
      },
    ],
    layout: { xaxis: { type: "category", ...ticks(names, width < 600 ? 2 : 1) } },
  }));
}
