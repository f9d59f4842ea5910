// The whole system at a glance.

import { demandChart, recentCounts } from "../../charts/demand.js";
import { fill, h } from "../../core/dom.js";
import { counted, dotted, number, trips } from "../../core/format.js";
import { range, sum } from "../../core/numbers.js";
import { chosen } from "../../core/route.js";
import { clock, date, dateAndClock, dayAndClock } from "../../core/time.js";
import { csvButton } from "../../ui/controls.js";
import { card, page, stat, stats } from "../../ui/layout.js";
import { nextStep, warnings } from "../../ui/states.js";
import { LIKELY, hoursAhead, marked, nextHours, readStock, stockWarnings } from "../../ui/stock.js";
import { explorer } from "./explorer.js";

/** @import { Context } from "../../main.js" */

const REFRESH_MS = 5 * 60_000;

/** @param {Api["Totals"]} totals @param {number} peak */
function demandStats({ hours, stations }, peak) {
  const { mean, quantiles } = hours[peak].departures;
  const total = sum(hours.map((hour) => hour.departures.mean));
  const likely = `${number(quantiles.p10)}–${number(quantiles.p90)}`;
  return [
    stat("Departures in 24 hours", number(total), `expected from ${counted(stations, "station")}`),
    stat("Busiest hour", dayAndClock(hours[peak].hour), `${trips(mean)} departures, likely ${likely}`),
  ];
}

/** @param {"empty" | "full"} kind @param {Api["StockPage"]} stock @param {number} within */
function riskStat(kind, { items }, within) {
  const noun = kind === "empty" ? "rental" : "return";
  const likely = items.filter((station) => (station[`p_${kind}`] ?? 0) >= LIKELY).length;
  const lost = Math.round(sum(items.map((station) => station[`lost_${noun}s`] ?? 0)));
  return stat(
    `Likely to run ${kind}`,
    marked(kind, counted(likely, "station")),
    `${counted(lost, noun)} lost in ${nextHours(within)}`,
  );
}

/** @param {Context} context */
export async function overview(context) {
  const { api, system, signal } = context;
  if (system.champion == null) return page({ title: system.name }, h("section.card", nextStep(context)));

  // The forecasts name their first hour, so that they agree even as the hour turns.
  const [from, within] = [system.forecast_from, hoursAhead()];
  /** @type {[Api["Station"][], Api["Totals"], Api["StationForecast"][], Api["StockPage"], Api["PastHour"][]]} */
  const [stations, totals, forecasts, stock, past] = await Promise.all([
    api.list("stations"),
    api.get("totals", { from }),
    api.list("forecasts", { from, quantiles: "" }),
    readStock(api, within),
    recentCounts(context, 48),
  ]);
  const means = totals.hours.map((hour) => hour.departures.mean);
  const peak = means.indexOf(Math.max(...means));
  const hasRisk = stock.items.some((station) => station.p_empty != null);

  const figures = stats();
  const lastCount =
    totals.last_data && stat("Last counted hour", date(totals.last_data), `from ${clock(totals.last_data)}`);
  const showFigures = (/** @type {Api["StockPage"]} */ stock, /** @type {number} */ within) => {
    const risks = hasRisk && [riskStat("empty", stock, within), riskStat("full", stock, within)];
    fill(figures, demandStats(totals, peak), risks || lastCount);
  };
  showFigures(stock, within);

  const timer = setInterval(() => document.hidden || context.refresh(), REFRESH_MS);
  signal.addEventListener("abort", () => clearInterval(timer));

  const slid = { within, hour: chosen("hour", range(0, means.length - 1)) ?? peak };
  return page(
    {
      title: system.name,
      note: dotted(`Forecast from ${dateAndClock(from)}`, `${system.timezone} time`, `model ${totals.model}`),
      tools: csvButton(api, "forecasts", "forecasts", () => ({ from, format: "csv" })),
    },
    warnings(system, totals),
    stockWarnings(stock),
    figures,
    explorer(context, { stations, totals, forecasts, stock, hasRisk }, slid, showFigures),
    card(
      { title: "Departures across the system", note: "Trips an hour: two days as counted, and the next 24 hours" },
      demandChart("departures", past, totals.hours),
    ),
  );
}
