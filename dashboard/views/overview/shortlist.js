// The few stations that matter most, beside the map.

import { h } from "../../core/dom.js";
import { capitalised, dotted, stationName, trips } from "../../core/format.js";
import { address, stationAddress } from "../../core/route.js";
import { dayAndClock } from "../../core/time.js";
import { card } from "../../ui/layout.js";
import { notice } from "../../ui/states.js";
import { SLIGHT, fate, markedOutlook, move, nextHours, stockAge } from "../../ui/stock.js";
import { bothFlows, expected } from "./layers.js";

/** @typedef {(id: string | null) => void} Highlight */

const LENGTH = 9;

/**
 * @param {{station_id: string, name?: string | null}} station @param {Highlight} highlight
 * @param {Node | string} detail @param {string} figure
 */
function entry(station, highlight, detail, figure) {
  const [on, off] = [() => highlight(station.station_id), () => highlight(null)];
  const link = {
    href: stationAddress(station.station_id),
    onpointerenter: on,
    onfocus: on,
    onpointerleave: off,
    onblur: off,
  };
  return h(
    "li",
    h("a", link, h("div", h("strong", stationName(station)), h("p.muted", detail)), h("span.move", figure)),
  );
}

/** @param {Api["StockPage"]} stock @param {number} within @param {Highlight} highlight */
export function mostAtRisk(stock, within, highlight) {
  const ranked = stock.items.filter(fate).slice(0, LENGTH);
  const entries = ranked.map((station) => entry(station, highlight, markedOutlook(station, stock.from), move(station)));
  const note = dotted(capitalised(nextHours(within)), stockAge(stock));
  const isCalm = stock.items.every((station) => (fate(station)?.chance ?? 0) < SLIGHT);
  return card(
    { title: "Where to send the van", note },
    isCalm && notice("good", "No station is at much risk."),
    h("ol.entries", entries),
    h("a.onward", { href: address("stations", { within }) }, "All stations by risk"),
  );
}

/**
 * @param {Api["StationForecast"][]} forecasts @param {import("./layers.js").Measure} measure
 * @param {number} index of the hour @param {string} time of the hour @param {Highlight} highlight
 */
export function busiest(forecasts, measure, index, time, highlight) {
  const isBalance = measure === "balance";
  const entries = forecasts
    .map((station) => ({ station, value: expected(station.hours[index], measure) }))
    .sort((a, b) => Math.abs(b.value) - Math.abs(a.value))
    .slice(0, LENGTH)
    .map(({ station, value }) =>
      entry(station, highlight, bothFlows(station.hours[index]), `${isBalance && value > 0 ? "+" : ""}${trips(value)}`),
    );
  const [title, unit] = isBalance
    ? ["Least balanced stations", "Arrivals less departures"]
    : ["Busiest stations", `Expected ${measure}`];
  return card(
    { title, note: dotted(unit, dayAndClock(time)) },
    h("ol.entries", entries),
    h("a.onward", { href: address("stations") }, "All stations"),
  );
}
