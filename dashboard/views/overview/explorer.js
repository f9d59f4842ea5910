// The map, its slider and the shortlist, which move together.

import { fill, h } from "../../core/dom.js";
import { capitalised, counted } from "../../core/format.js";
import { amend } from "../../core/route.js";
import { dayAndClock } from "../../core/time.js";
import { Camera } from "../../map/camera.js";
import { StationMap, placesOf } from "../../map/map.js";
import { segmented } from "../../ui/controls.js";
import { card } from "../../ui/layout.js";
import { emptyState, explain, isAbort, toast } from "../../ui/states.js";
import { nextHours, readStock } from "../../ui/stock.js";
import { demandLayers, riskLayer } from "./layers.js";
import { busiest, mostAtRisk } from "./shortlist.js";
import { hourSlider } from "./slider.js";

/** @import { Measure, Picture } from "./layers.js" */

/**
 * @typedef {object} Outlook
 * @property {Api["Station"][]} stations
 * @property {Api["Totals"]} totals
 * @property {Api["StationForecast"][]} forecasts
 * @property {Api["StockPage"]} stock
 * @property {boolean} hasRisk
 */

const NO_POSITIONS = "Import a station list with lat and lon, or a GBFS station_information, to see them on a map.";

/** @type {Map<string, Camera>} by system, so that the map is where it was left */
const cameras = new Map();

/** @param {string} slug @param {import("../../map/map.js").Place[]} places */
function mapOf(slug, places) {
  const camera = cameras.get(slug) ?? new Camera();
  cameras.set(slug, camera);
  return places.length > 0 ? new StationMap(places, { camera }) : null;
}

/** What the map leaves out, and how to get it. @param {Outlook} outlook @param {number} placed */
function omissions({ stations, totals, hasRisk }, placed) {
  const unplaced = placed > 0 ? stations.length - placed : 0;
  const noRisk = totals.hours[0].arrivals
    ? "To see which stations will run empty or full, dockcast needs recent stock from the system’s GBFS feed."
    : "This system counts departures only, so its stock cannot be projected.";
  const notes = [unplaced > 0 && `Not shown: ${counted(unplaced, "station")} without a position. `, !hasRisk && noRisk];
  return notes.some(Boolean) && h("small", notes);
}

/**
 * @param {import("../../main.js").Context} context @param {Outlook} outlook
 * @param {{hour: number, within: number}} slid the hour whose demand is shown, and over how many hours the risk is
 * @param {(stock: Api["StockPage"], within: number) => void} onStock
 */
export function explorer({ api, system }, outlook, slid, onStock) {
  const { totals, forecasts } = outlook;
  /** @type {(Measure | "risk")[]} */
  const choices = totals.hours[0].arrivals ? ["departures", "arrivals", "balance"] : ["departures"];
  if (outlook.hasRisk) choices.unshift("risk");
  const layer = segmented({ name: "layer", label: "Colour the map by", choices, describe: capitalised }, show);
  /** @type {Partial<Record<Measure, (index: number) => Picture>>} */
  const demandAt = {};
  const stockWithin = new Map([[slid.within, outlook.stock]]);
  let isFetching = false;

  const places = placesOf(outlook.stations);
  const map = mapOf(system.slug, places);
  const highlight = (/** @type {string | null} */ id) => map?.highlight(id);
  const [caption, legend, shortlist] = [h("span"), h("div.legend"), h("div.shortlist")];
  const remember = () => amend(layer.value === "risk" ? { within: slid.within } : { hour: slid.hour });
  const slider = hourSlider(totals.hours, slide, remember);

  /** @param {number} index */
  function slide(index) {
    if (layer.value === "risk") slid.within = index + 1;
    else slid.hour = index;
    show();
  }

  function show() {
    if (layer.value === "risk") showRisk(slid.within);
    else showDemand(layer.value, slid.hour);
  }

  /** @param {number} first @param {number} last @param {string} text */
  function showHours(first, last, text) {
    fill(caption, text);
    slider.show(first, last, text);
  }

  /** @param {Picture} picture @param {Node} list */
  function showStations(picture, list) {
    map?.show(picture);
    fill(legend, picture.legend);
    fill(shortlist, list);
    shortlist.ariaBusy = null;
  }

  /** @param {Measure} measure @param {number} index */
  function showDemand(measure, index) {
    const time = totals.hours[index].hour;
    showHours(index, index, `Forecast for the hour from ${dayAndClock(time)}`);
    const pictureAt = (demandAt[measure] ??= demandLayers(forecasts, measure));
    showStations(pictureAt(index), busiest(forecasts, measure, index, time, highlight));
  }

  /** @param {number} within */
  function showRisk(within) {
    showHours(0, within - 1, `Chance of running empty or full in ${nextHours(within)}`);
    const stock = stockWithin.get(within);
    if (!stock) return void fetchStock(within);
    showStations(riskLayer(stock), mostAtRisk(stock, within, highlight));
    onStock(stock, within);
  }

  /** One call at a time: the hours that a drag passes meanwhile are skipped. @param {number} hours */
  async function fetchStock(hours) {
    shortlist.ariaBusy = "true";
    if (isFetching) return;
    isFetching = true;
    const stock = await readStock(api, hours).catch((error) => {
      if (!isAbort(error)) toast("warning", explain(error));
    });
    isFetching = false;
    if (!stock) return;
    stockWithin.set(hours, stock);
    show();
  }

  show();
  const body = map ? [map, legend] : emptyState("No station has a position", NO_POSITIONS);
  const heading = { title: "Map", note: caption, tools: layer.element };
  return h("div.columns.main-first", card(heading, body, slider.element, omissions(outlook, places.length)), shortlist);
}
