// A station's recent counts and forecast.

import { demandChart, recentCounts } from "../../charts/demand.js";
import { h } from "../../core/dom.js";
import { UNKNOWN, capitalised, counted, dotted, number, trips } from "../../core/format.js";
import { sum } from "../../core/numbers.js";
import { dateAndClock, dayAndClock } from "../../core/time.js";
import { csvButton, segmented } from "../../ui/controls.js";
import { card, folded, stat, stats, table } from "../../ui/layout.js";
import { deferred, notice, warnings } from "../../ui/states.js";

/** @import { Flow } from "../../charts/demand.js" */

/** @param {Api["HourForecast"][]} hours @param {Flow[]} flows */
function hourTable(hours, flows) {
  /** @type {import("../../ui/layout.js").Column<Api["HourForecast"]>[]} */
  const columns = flows.flatMap((flow) => [
    [capitalised(flow), (hour) => number(hour[flow]?.mean, 1), "figure"],
    [
      "80% range",
      ({ [flow]: demand }) => (demand ? `${demand.quantiles.p10}–${demand.quantiles.p90}` : UNKNOWN),
      "figure",
    ],
  ]);
  return table("Forecast by hour", hours, 24, [["Hour", ({ hour }) => dayAndClock(hour)], ...columns]);
}

/** @param {Flow} flow @param {Api["PastHour"][]} past @param {Api["HourForecast"][]} hours */
function flowColumn(flow, past, hours) {
  const means = hours.map((hour) => hour[flow]?.mean ?? 0);
  const peak = Math.max(...means);
  const busiest = `busiest ${dayAndClock(hours[means.indexOf(peak)].hour)}, with ${trips(peak)}`;
  return h("div.stack", stats(stat(`Expected ${flow}`, trips(sum(means)), busiest)), demandChart(flow, past, hours));
}

/** @param {Api["System"]} system @param {Api["StationAnswer"]} forecast @param {Api["PastHour"][]} past */
function describe(system, forecast, past) {
  const { active, from_neighbours, hours } = forecast;
  const closed = hours.filter((hour) => hour.closed).length;
  /** @type {Flow[]} */
  const flows = hours[0].arrivals ? ["departures", "arrivals"] : ["departures"];
  return [
    warnings(system, forecast),
    closed > 0 && notice("info", `This station is closed for ${counted(closed, "hour")} of this forecast.`),
    forecast.found_closed &&
      notice("warning", "This station has had no trips where many were expected, so it is taken to be closed."),
    !active && notice("info", "This station is not active. The forecast is what it would see if it were open."),
    from_neighbours && notice("info", "This station has no history yet, so it is forecast from its neighbours."),
    h("div.columns", ...flows.map((flow) => flowColumn(flow, past, hours))),
    folded("The forecast as a table", hourTable(hours, flows)),
  ];
}

/** @param {number} hours */
const inWords = (hours) => (hours === 24 ? "24 hours" : `${hours / 24} days`);

/**
 * @param {import("../../main.js").Context} context
 * @param {string} id of the station
 * @param {string} path of the station
 */
export function forecastCard(context, id, path) {
  const { api, system } = context;
  const span = segmented({ name: "hours", label: "Forecast length", choices: [24, 72, 168], describe: inWords }, () =>
    body.reload(),
  );
  const horizon = () => ({ from: system.forecast_from, hours: span.value });
  const body = deferred(async () => {
    const reads = await Promise.all([
      api.get(`${path}/forecast`, horizon()),
      recentCounts(context, Math.max(48, span.value), id),
    ]);
    return describe(system, ...reads);
  });
  const note = dotted(`Trips an hour from ${dateAndClock(system.forecast_from)}`, `${system.timezone} time`);
  const csv = csvButton(api, "forecast", `${path}/forecast`, () => ({ ...horizon(), format: "csv" }));
  return card({ title: "Forecast", note, tools: [span.element, csv] }, body);
}
