// Counted hours, and the forecast that follows them.

import { hoursAfter, wallClock } from "../core/time.js";
import { chart } from "./chart.js";
import { band, line, timeline } from "./traces.js";

/** @typedef {"departures" | "arrivals"} Flow */

/** @param {Flow} flow @param {import("../core/theme.js").Palette} colours */
export const flowColour = (flow, colours) => (flow === "departures" ? colours.accent : colours.arrivals);

/**
 * The counts before the forecast's start or, if the data ends sooner, before its end.
 * @param {import("../main.js").Context} context @param {number} hours @param {string} [station]
 * @returns {Promise<Api["PastHour"][]>}
 */
export async function recentCounts({ api, system }, hours, station) {
  if (!system.data) return [];
  const to = Date.parse(system.data.to) < Date.parse(system.forecast_from) ? system.data.to : system.forecast_from;
  return api.list("history", { from: hoursAfter(to, -hours), to, stations: station });
}

/** @param {Flow} flow @param {Api["PastHour"][]} past @param {Api["HourForecast"][]} coming */
export function demandChart(flow, past, coming) {
  const [pastHours, hours] = [past, coming].map((list) => list.map(({ hour }) => wallClock(hour)));
  const demand = coming.flatMap((hour) => hour[flow] ?? []);
  const [counts, means] = [past.map((hour) => hour[flow]), demand.map(({ mean }) => mean)];
  const [low, high] = ["p10", "p90"].map((level) => demand.map(({ quantiles }) => quantiles[level]));
  return chart(`Hourly ${flow}: recent counts, then the forecast with its 80% range`, 260, (colours, width) => ({
    data: [
      line("Counted", pastHours, counts, { color: colours.ink, width: 1.5 }),
      ...band(hours, low, high, flowColour(flow, colours)),
      line("Forecast", hours, means, { color: flowColour(flow, colours), width: 2.5 }),
    ],
    layout: timeline(coming[0].hour, colours.muted, width),
  }));
}
