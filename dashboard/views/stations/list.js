// Every station, most at risk first.

import { fill, h } from "../../core/dom.js";
import { UNKNOWN, counted, dotted, number, stationName } from "../../core/format.js";
import { amend, parameters, stationAddress } from "../../core/route.js";
import { days } from "../../core/time.js";
import { checkbox, csvButton } from "../../ui/controls.js";
import { badge, page, table } from "../../ui/layout.js";
import { emptyState, nextStep } from "../../ui/states.js";
import * as words from "../../ui/stock.js";
import { searchBox, searchIn } from "./search.js";

/** @typedef {import("../../ui/layout.js").Column<Api["Station"]>} Column */

const byName = new Intl.Collator("en", { numeric: true });

/** @param {Api["Station"]} station */
function link(station) {
  return [
    h("a", { href: stationAddress(station.station_id) }, stationName(station)),
    " ",
    !station.active && badge("Not active"),
  ];
}

/** @param {Api["StockRisk"]} risk */
const lost = (risk) => (risk.lost_rentals == null ? UNKNOWN : number(risk.lost_rentals + (risk.lost_returns ?? 0), 1));

/**
 * Only the columns that some station has a value for.
 * @param {Api["Station"][]} stations @param {Api["StockRisk"][]} stock @param {string} from
 * @returns {(Column | false)[]}
 */
function columnsFor(stations, stock, from) {
  const byId = new Map(stock.map((station) => [station.station_id, station]));
  /** @param {(risk: Api["StockRisk"]) => Node | string} cell @returns {Column[1]} */
  const ofRisk = (cell) => (station) => {
    const risk = byId.get(station.station_id);
    return risk ? cell(risk) : UNKNOWN;
  };
  const has = (/** @type {keyof Api["StockRisk"]} */ figure) => stock.some((station) => station[figure] != null);
  const hasDocks = stations.some((station) => station.capacity);
  return [
    ["Station", link],
    ["Id", (station) => h("span.muted", station.station_id), has("p_empty") ? "wide-only" : ""],
    has("bikes") && ["Bikes", ofRisk(words.gauge), "wide-only"],
    !has("bikes") && hasDocks && ["Docks", (station) => number(station.capacity), "figure"],
    has("reported_at") && ["Outlook", ofRisk((risk) => words.markedOutlook(risk, from))],
    has("p_empty") && ["Trips lost", ofRisk(lost), "figure wide-only"],
    has("target_low") && ["Best stock", ofRisk(words.targetRange), has("p_empty") ? "figure wide-only" : "figure"],
    has("p_empty") && ["Van", ofRisk((risk) => h("strong", words.move(risk))), "figure"],
    !has("p_empty") && ["In use", ({ used }) => (used ? days(used) : UNKNOWN), "figure wide-only"],
  ];
}

/** @param {Api["Station"][]} stations @param {(Column | false)[]} columns */
function searchableTable(stations, columns) {
  const [search, results, tally] = [searchIn(stations), h("div"), h("span.muted", { role: "status" })];
  const query = () => parameters().get("q") ?? "";
  const showsAll = () => parameters().has("all") || !stations.some((station) => station.active);
  const found = () => search(query()).filter(showsAll() ? () => true : (station) => station.active);
  const hasInactive = stations.some((station) => !station.active);
  const show = (/** @type {import("../../core/route.js").Changes} */ changes) => {
    amend(changes);
    const rows = found();
    const advice = `Try part of its name or its id${hasInactive && !showsAll() ? ", or include inactive stations" : ""}.`;
    fill(results, rows.length > 0 ? table("Stations", rows, 50, columns) : emptyState("No station matches", advice));
    fill(tally, counted(rows.length, "station"));
  };
  const openFirst = () => {
    const [first] = found();
    if (first) location.hash = stationAddress(first.station_id);
  };
  const all = checkbox("Include inactive", {
    checked: showsAll(),
    onchange: ({ target }) => show({ all: target.checked ? "yes" : null }),
  });
  const box = searchBox(query(), openFirst, (q) => show({ q }));
  show({});
  return h("section.card", h("div.row", box, tally, hasInactive && all), results);
}

/** @param {import("../../main.js").Context} context */
export async function stationsView(context) {
  const { api, system } = context;
  const horizon = { hours: words.hoursAhead() };
  /** @type {[Api["Station"][], Api["StockPage"] | null]} */
  const [stations, answer] = await Promise.all([
    api.list("stations", { all: true }),
    system.champion == null ? null : words.readStock(api, horizon.hours),
  ]);
  if (stations.length === 0) return page({ title: "Stations" }, h("section.card", nextStep(context)));

  const stock = answer?.items ?? [];
  const ranks = new Map(stock.filter(words.fate).map((station, rank) => [station.station_id, rank]));
  const rank = (/** @type {Api["Station"]} */ station) =>
    ranks.get(station.station_id) ?? ranks.size + Number(!station.active);
  stations.sort((a, b) => rank(a) - rank(b) || byName.compare(stationName(a), stationName(b)));

  const note = dotted(
    `${number(stations.filter((station) => station.active).length)} active`,
    ranks.size > 0 && `ranked by risk in ${words.nextHours(horizon.hours)}`,
    answer && words.stockAge(answer),
  );
  const tools = stock.some((station) => station.target_low != null)
    ? [
        words.hoursAheadControl(context.refresh),
        csvButton(api, "stock", "stock", () => ({ ...horizon, format: "csv" })),
      ]
    : csvButton(api, "stations", "stations", () => ({ all: true, format: "csv" }));
  return page(
    { title: "Stations", note, tools },
    answer && words.stockWarnings(answer),
    searchableTable(stations, columnsFor(stations, stock, answer?.from ?? "")),
  );
}
