// Departures by month for the year ahead, for the system, a district or a station.

import { earlier, outlookChart } from "../charts/outlook.js";
import { fill, h } from "../core/dom.js";
import { counted, number, signedPercent, stationName } from "../core/format.js";
import { sum } from "../core/numbers.js";
import { amend, parameters } from "../core/route.js";
import { monthName } from "../core/time.js";
import { csvButton, select } from "../ui/controls.js";
import { badge, card, page, stat, stats, table } from "../ui/layout.js";
import { deferred, nextStep, notice, warnings } from "../ui/states.js";

/** @param {Api["MonthOutlook"][]} months @param {Api["PastMonth"][]} past */
function summary(months, past) {
  const total = sum(months.map(({ departures }) => departures.mean));
  const before = months.map(({ month }) => earlier(past, month, 1));
  const lastYear = before.includes(null) ? 0 : sum(before.map((count) => count ?? 0));
  const closed = sum(months.map((month) => month.closed_departures));
  return stats(
    stat(
      `Departures in ${counted(months.length, "month")}`,
      number(total),
      lastYear > 0 && `${signedPercent(total / lastYear - 1)} on the year before`,
    ),
    closed > 0 && stat("Lost to declared closures", number(closed), "already taken off"),
  );
}

/** @param {Api["MonthOutlook"][]} months */
function guesses(months) {
  const reasons = new Set(months.flatMap(({ guess }) => guess ?? []));
  return [...reasons].map((reason) => {
    const names = months.filter(({ guess }) => guess === reason).map(({ month }) => monthName(month));
    return notice("warning", `No better than a guess, and drawn hollow: ${names.join(", ")}. ${reason}`);
  });
}

/** @param {Api["MonthOutlook"][]} months @param {Api["PastMonth"][]} past */
function monthTable(months, past) {
  return table("Outlook by month", months, months.length, [
    ["Month", ({ month, guess }) => [monthName(month), " ", guess && badge("guess", "warning")]],
    ["Departures", ({ departures }) => number(departures.mean), "figure"],
    ["80% range", ({ departures: { quantiles } }) => `${number(quantiles.p10)}–${number(quantiles.p90)}`, "figure"],
    ["A year before", ({ month }) => number(earlier(past, month, 1)), "figure wide-only"],
  ]);
}

/** The choices, each under the query that asks for it. @param {Api["Station"][]} stations */
function scopes(stations) {
  const districts = [...new Set(stations.flatMap(({ district }) => district ?? []))].sort();
  const query = (/** @type {Record<string, string>} */ fields) => String(new URLSearchParams(fields));
  const byName = stations.map((station) => [query({ stations: station.station_id }), stationName(station)]);
  return Object.fromEntries([
    ["", "The whole system"],
    ...districts.map((district) => [query({ district }), `District ${district}`]),
    ...byName.sort((a, b) => a[1].localeCompare(b[1])),
  ]);
}

/** @param {import("../main.js").Context} context */
export async function outlookView(context) {
  const { api, system } = context;
  const heading = { title: "Outlook", note: "Departures by month, for the stations as they are now" };
  if (system.champion == null) return page(heading, nextStep(context));
  const onchange = () => {
    amend({ of: choice.value });
    void body.reload();
  };
  const choice = select(scopes(await api.list("stations")), parameters().get("of"), {
    id: "outlook-of",
    "aria-label": "Stations to add up",
    class: "filter",
    onchange,
  });
  const scope = () => Object.fromEntries(new URLSearchParams(choice.value));
  const body = deferred(async () => {
    const pastMonths = api.list("months", scope());
    // Its failure is shown below, unless the outlook's own comes first.
    pastMonths.catch(() => {});
    /** @type {Api["Outlook"]} */
    const outlook = await api.get("outlook", scope());
    const { months } = outlook;
    const figures = h("div.stack");
    const draw = (/** @type {Api["PastMonth"][]} */ past) =>
      fill(figures, summary(months, past), outlookChart(months, past), monthTable(months, past));
    draw([]);
    // The earlier years of part of a large system take seconds to add up, so the outlook does not wait for them.
    const earlierYears = deferred(async () => void draw(await pastMonths));
    return [
      warnings(system, { warnings: outlook.warnings.filter(({ code }) => code !== "archive") }),
      guesses(months),
      figures,
      earlierYears,
    ];
  });
  const csv = csvButton(api, "outlook", "outlook", () => ({ ...scope(), format: "csv" }));
  return page(heading, card({ title: "The year ahead", tools: [choice, csv] }, body));
}
