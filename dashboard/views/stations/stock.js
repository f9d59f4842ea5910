// A station's stock: as reported, and as projected if no van comes.

import { chart } from "../../charts/chart.js";
import { DAY_MS, band, line, timeline, withoutHover } from "../../charts/traces.js";
import { h } from "../../core/dom.js";
import { chance, dotted, trips } from "../../core/format.js";
import { duration, wallClock } from "../../core/time.js";
import { card, stat, stats } from "../../ui/layout.js";
import { deferred } from "../../ui/states.js";
import {
  SLIGHT,
  about,
  held,
  hoursAhead,
  hoursAheadControl,
  marked,
  move,
  stockWarnings,
  targetRange,
} from "../../ui/stock.js";

/** @param {Api["StationStock"]} stock */
function stockChart({ from, capacity, unlimited, history, start, projected }) {
  const past = history.filter(({ hour }) => Date.parse(hour) >= Date.parse(from) - DAY_MS);
  const [pastTimes, reported] = [past.map((report) => wallClock(report.reported_at)), past.map(({ bikes }) => bikes)];
  const levels = start ? [start, ...projected] : projected;
  const docks = unlimited ? null : capacity;
  const times = levels.map(({ at }) => wallClock(at));
  const [means, low, high] = /** @type {const} */ (["mean", "p10", "p90"]).map((figure) =>
    levels.map((level) => level[figure]),
  );
  const ends = [pastTimes[0] ?? times[0], times[times.length - 1]];
  const top = Math.max(docks ?? 0, ...high, ...reported);
  return chart("Bikes at the station: as reported, then as projected with the 80% range", 240, (colours, width) => ({
    data: [
      line("Reported", pastTimes, reported, { color: colours.ink, width: 1.5, shape: "hv" }),
      ...band(times, low, high, colours.accent),
      line("Projected", times, means, { color: colours.accent, width: 2.5 }),
      withoutHover(line("Docks", ends, [docks, docks], { color: colours.full, width: 1, dash: "dash" })),
    ],
    layout: { ...timeline(from, colours.muted, width), yaxis: { range: [-0.03 * top, 1.05 * top] } },
  }));
}

/** @param {"empty" | "full"} kind @param {Api["StationStock"]} stock */
function fateStat(kind, stock) {
  if (kind === "full" && stock.unlimited) return stat("Runs full", "Never", "it takes any number of bikes");
  if (kind === "full" && !stock.returning) return stat("Runs full", "No", "it takes no bikes back");
  const [share, at] = [stock[`p_${kind}`] ?? 0, stock[`${kind}_at`]];
  const noun = kind === "empty" ? "rentals" : "returns";
  const note = dotted(
    share >= SLIGHT && at && about(at, stock.from),
    `${trips(stock[`lost_${noun}`] ?? 0)} ${noun} lost`,
  );
  return stat(`Runs ${kind}`, marked(kind, chance(share)), note);
}

/** @param {Api["StationStock"]} stock */
function describe(stock) {
  const { bikes, age_minutes: age, projected_bikes: projected } = stock;
  const since = projected != null && projected !== bikes && `about ${projected} by now`;
  const now = bikes != null && stat("Bikes", held(stock), dotted(`reported ${duration(age ?? 0)} ago`, since));
  if (stock.p_empty == null) {
    const best =
      stock.target_low != null && stat("Best stock", targetRange(stock), "bikes keep lost trips near their least");
    return [(now || best) && stats(now, best), h("p.muted", stock.why_no_risk)];
  }
  const van = stat("Van", move(stock), `best stock is ${targetRange(stock)}`);
  return [stockWarnings(stock), stats(now, fateStat("empty", stock), fateStat("full", stock), van), stockChart(stock)];
}

/** @param {import("../../main.js").Context} context @param {string} path of the station */
export function stockCard({ api }, path) {
  const tools = hoursAheadControl(() => body.reload());
  const body = deferred(async () => {
    /** @type {Api["StationStock"]} */
    const stock = await api.get(`${path}/stock`, { hours: hoursAhead() });
    tools.hidden = stock.target_low == null;
    return describe(stock);
  });
  return card({ title: "Stock", note: "What happens if no van comes", tools }, body);
}
