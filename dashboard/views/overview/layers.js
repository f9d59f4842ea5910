// What the overview's map can be coloured by.

import { h } from "../../core/dom.js";
import { dotted, percent, trips } from "../../core/format.js";
import { quantile } from "../../core/numbers.js";
import { along } from "../../core/theme.js";
import { SLIGHT, fate, held, marked, move, outlook } from "../../ui/stock.js";

/** @import { Layer } from "../../map/map.js" */
/** @typedef {"departures" | "arrivals" | "balance"} Measure */
/** @typedef {Layer & {legend: import("../../core/dom.js").Content}} Picture */

/** @param {string} colour @returns {import("../../map/paint.js").Marker} */
const unknown = (colour) => ({ shape: "ring", colour, weight: 0 });

/** @param {Api["HourForecast"]} hour @param {Measure} measure */
export function expected({ departures, arrivals }, measure) {
  if (measure === "departures") return departures.mean;
  return (arrivals?.mean ?? 0) - (measure === "balance" ? departures.mean : 0);
}

/** @param {Api["HourForecast"]} hour */
export function bothFlows({ departures, arrivals }) {
  return dotted(`${trips(departures.mean)} departures`, arrivals && `${trips(arrivals.mean)} arrivals`);
}

/** @param {Api["StockPage"]} stock @returns {Picture} */
export function riskLayer({ from, items }) {
  const byId = new Map(items.map((station) => [station.station_id, station]));
  return {
    marker(id, colours) {
      const station = byId.get(id);
      const likelier = station && fate(station);
      if (!likelier) return unknown(colours.muted);
      if (likelier.chance < SLIGHT) return { shape: "disc", colour: colours.calm, weight: likelier.chance / 10 };
      const colour = along([colours.area, colours[likelier.kind]], 0.5 + 0.6 * likelier.chance);
      return { shape: likelier.kind === "empty" ? "down" : "up", colour, weight: likelier.chance };
    },
    describe(id) {
      const station = byId.get(id);
      if (!station) return ["No stock report"];
      return [
        outlook(station, from),
        dotted(station.bikes != null && `Holds ${held(station)}`, !!station.bikes_to_add && move(station)),
      ];
    },
    legend: [
      marked("empty", "May run empty"),
      marked("full", "May run full"),
      marked("calm", `Under ${percent(SLIGHT)}`),
      items.some((station) => !fate(station)) && marked("unknown", "Unknown"),
    ],
  };
}

/**
 * The map at each hour. One scale serves all hours, so that they can be compared.
 * @param {Api["StationForecast"][]} forecasts @param {Measure} measure @returns {(index: number) => Picture}
 */
export function demandLayers(forecasts, measure) {
  const byId = new Map(forecasts.map((station) => [station.station_id, station.hours]));
  const peaks = forecasts.map(({ hours }) => Math.max(...hours.map((hour) => Math.abs(expected(hour, measure)))));
  const top = Math.max(1, Math.ceil(quantile(peaks, 0.97)));
  const ramp = h("span.marked", "0", h("span.ramp"), `${top}+ ${measure} an hour`);
  return (index) => ({
    marker(id, colours) {
      const hour = byId.get(id)?.[index];
      if (!hour) return unknown(colours.muted);
      const value = expected(hour, measure);
      const share = Math.min(1, Math.abs(value) / top);
      // The root makes a marker's area follow the trips.
      const weight = Math.sqrt(share);
      if (measure !== "balance")
        return { shape: "disc", colour: along([colours.low, colours.middle, colours.high], share), weight };
      const colour = along([colours.calm, value < 0 ? colours.empty : colours.full], 1.5 * weight);
      return { shape: value < 0 ? "down" : "up", colour, weight };
    },
    describe(id) {
      const hour = byId.get(id)?.[index];
      return [hour ? bothFlows(hour) : "No forecast"];
    },
    legend: measure === "balance" ? [marked("empty", "Loses bikes"), marked("full", "Gains bikes")] : ramp,
  });
}
