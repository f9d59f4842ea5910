// Finds stations by name or id.

import { h } from "../../core/dom.js";
import { plain, stationName } from "../../core/format.js";
import { icon } from "../../ui/icons.js";

/**
 * A search for the stations that have every word of a query, with an exact name or id first.
 * @param {Api["Station"][]} stations
 */
export function searchIn(stations) {
  const entries = stations.map((station) => ({
    station,
    names: [stationName(station), station.station_id, ...station.aliases].map(plain),
  }));
  return (/** @type {string} */ query) => {
    const whole = plain(query).trim();
    const words = whole.split(/\s+/);
    return entries
      .filter(({ names }) => words.every((word) => names.some((name) => name.includes(word))))
      .sort((a, b) => Number(b.names.includes(whole)) - Number(a.names.includes(whole)))
      .map(({ station }) => station);
  };
}

/** @param {string} value @param {(query: string) => void} onSubmit @param {(query: string) => void} [onInput] */
export function searchBox(value, onSubmit, onInput) {
  const label = "Find a station";
  const input = h("input", {
    id: "search",
    type: "search",
    value,
    placeholder: label,
    "aria-label": label,
    autocomplete: "off",
  });
  input.oninput = () => onInput?.(input.value);
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    onSubmit(input.value);
  };
  return h("form.search", { role: "search", onsubmit }, icon("search"), input);
}
