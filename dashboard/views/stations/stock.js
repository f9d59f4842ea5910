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
  staleWarning,
  targetRange,
} from "../../ui/stock.js";

/** @param {Api["StationStock"]} stock */
function stockChart({ from, bikes, capacity, history, projected }) {
  const past = history.filter(({ hour }) => Date.parse(hour) >= Date.parse(from) - DAY_MS);
  const [pastTimes, reported] = [past.map(({ hour }) => wallClock(hour)), past.map(({ bikes }) => bikes)];
  const now = bikes ?? 0;
  const levels = [{ at: from, mean: now, p10: now, p90: now }, ...projected];
  const times = levels.map(({ at }) => wallClock(at));
  const [means, low, high] = /** @type {const} */ (["mean", "p10", "p90"]).map((figure) =>
    levels.map((level) => level[figure]),
  );
  const ends = [pastTimes[0] ?? times[0], times[times.length - 1]];
  const top = Math.max(capacity ?? 0, ...high, ...reported);
  return chart("Bikes at the station: as reported, then as projected with the 80% range", 240, (colours, width) => ({
    data: [
      line("Reported", pastTimes, reported, { color: colours.ink, width: 1.5, shape: "hv" }),
      ...band(times, low, high, colours.accent),
      line("Projected", times, means, { color: colours.accent, width: 2.5 }),
      withoutHover(line("Docks", ends, [capacity, capacity], { color: colours.full, width: 1, dash: "dash" })),
    ],
    layout: { ...timeline(from, colours.muted, width), yaxis: { range: [-0.03 * top, 1.05 * top] } },
  }));
}

/** @param {"empty" | "full"} kind @param {Api["StationStock"]} stock */
function fateStat(kind, stock) {
  const [share, at] = [stock[`p_${kind}`] ?? 0, stock[`${kind}_at`]];
  const noun = kind === "empty" ? "rentals" : "returns";
  const note = dotted(share >= SLIGHT && at && about(at), `${trips(stock[`lost_${noun}`] ?? 0)} ${noun} lost`);
  return stat(`Runs ${kind}`, marked(kind, chance(share)), note);
}

/** @param {Api["StationStock"]} stock */
function whyNotProjected({ status, capacity, target_low }) {
  if (status === "closed") return "The feed says that this station is closed.";
  if (status === "open" || (capacity && target_low == null)) {
    return "Stock cannot be projected without the number of docks and a forecast of arrivals.";
  }
  return "No feed has reported this station’s stock. Projecting it takes the system’s GBFS feed, and counts of arrivals.";
}

/** @param {Api["StationStock"]} stock */
function describe(stock) {
  const now = stock.bikes != null && stat("Bikes", held(stock), `reported ${duration(stock.age_minutes ?? 0)} ago`);
  if (stock.p_empty == null) {
    const best =
      stock.target_low != null && stat("Best stock", targetRange(stock), "bikes keep lost trips near their least");
    return [(now || best) && stats(now, best), h("p.muted", whyNotProjected(stock))];
  }
  const van = stat("Van", move(stock), `best stock is ${targetRange(stock)}`);
  return [
    staleWarning(stock.age_minutes),
    stats(now, fateStat("empty", stock), fateStat("full", stock), van),
    stockChart(stock),
  ];
}

/** @param {import("../../main.js").Context} context @param {string} path of the station */
export function stockCard({ api, system }, path) {
  const tools = hoursAheadControl(() => body.reload());
  const body = deferred(async () => {
    /** @type {Api["StationStock"]} */
    const stock = await api.get(`${path}/stock`, { from: system.forecast_from, hours: hoursAhead() });
    tools.hidden = stock.target_low == null;
    return describe(stock);
  });
  return card({ title: "Stock", note: "What happens if no van comes", tools }, body);
}
