// A station's stock and risk, in words and marks.

import { h } from "../core/dom.js";
import { UNKNOWN, capitalised, chance, counted, dotted } from "../core/format.js";
import { range } from "../core/numbers.js";
import { chosen } from "../core/route.js";
import { dayAndClock, duration, wallClock } from "../core/time.js";
import { segmented } from "./controls.js";
import { notice } from "./states.js";

/** From this chance on, a station is "likely" to run empty or full. */
export const LIKELY = 0.5;
/** Below this chance, a station needs no attention. */
export const SLIGHT = 0.2;
const WITHOUT_RISK = {
  open: "Not projected",
  closed: "Closed",
  unreported: "No stock report",
  stale: "Report too old",
  silent: "Not reporting",
};

/** How far ahead the van is planned. */
export const hoursAhead = () => chosen("within", range(1, 24)) ?? 6;

/** @param {() => void} onChoice */
export function hoursAheadControl(onChoice) {
  const choices = [...new Set([3, 6, 12, 24, hoursAhead()])].sort((a, b) => a - b);
  const describe = (/** @type {number} */ hours) => `${hours} h`;
  return segmented({ name: "within", label: "Hours ahead", choices, describe, usual: hoursAhead() }, onChoice).element;
}

/** @param {number} hours */
export const nextHours = (hours) => (hours === 1 ? "the next hour" : `the next ${hours} hours`);

/** A likely time is not good to the minute, and is never before `from`. @param {string} time @param {string} from */
export function about(time, from) {
  if (time === from) return "already";
  const rounded = `${time.slice(0, 15)}0`;
  return rounded < wallClock(from) ? "within minutes" : `about ${dayAndClock(rounded)}`;
}

/** The likelier of running empty and running full. @param {Api["StockRisk"]} station */
export function fate({ p_empty, p_full, empty_at, full_at }) {
  if (p_empty == null || p_full == null) return null;
  /** @type {"empty" | "full"} */
  const kind = p_empty >= p_full ? "empty" : "full";
  // Rounded as it is shown, so that words and marks agree with the figure.
  return { kind, chance: Math.round(100 * Math.max(p_empty, p_full)) / 100, at: kind === "empty" ? empty_at : full_at };
}

/** @param {Api["StockRisk"]} station @param {string} from the start of the answer that it is in */
export function outlook(station, from) {
  const likelier = fate(station);
  if (!likelier) return WITHOUT_RISK[station.status];
  if (likelier.chance < SLIGHT) return dotted("Low risk", chance(likelier.chance));
  const when = likelier.at ? ` ${about(likelier.at, from)}` : "";
  return dotted(capitalised(likelier.kind) + when, `${chance(likelier.chance)} chance`);
}

/** @param {"empty" | "full" | "calm" | "unknown"} kind the same shapes as on the map @param {string} text */
export const marked = (kind, text) => h("span.marked", h(`span.mark.${kind}`), text);

/** @param {Api["StockRisk"]} station @param {string} from */
export function markedOutlook(station, from) {
  const likelier = fate(station);
  return marked(!likelier ? "unknown" : likelier.chance < SLIGHT ? "calm" : likelier.kind, outlook(station, from));
}

/** @param {Api["StockRisk"]} station */
export function move({ bikes_to_add: bikes }) {
  if (bikes == null) return UNKNOWN;
  return bikes === 0 ? "Leave" : bikes > 0 ? `Add ${bikes}` : `Take ${-bikes}`;
}

/** @param {Api["StockRisk"]} station */
export function held({ bikes, capacity, unlimited }) {
  if (bikes == null) return UNKNOWN;
  return capacity && !unlimited ? `${bikes} of ${capacity}` : counted(bikes, "bike");
}

/** @param {Api["StockRisk"]} station */
export function targetRange({ target_low: low, target_high: high }) {
  if (low == null) return UNKNOWN;
  if (high == null) return `${low} or more`;
  return low === high ? `${low}` : `${low}–${high}`;
}

/** The docks as a bar, filled as far as there are bikes. @param {Api["StockRisk"]} station */
export function gauge(station) {
  const [bikes, capacity] = [station.bikes, station.unlimited ? null : station.capacity];
  const bar =
    bikes != null && !!capacity && h("span.gauge", h("span", { style: `width:${(100 * bikes) / capacity}%` }));
  return h("span.marked", bar, held(station));
}

/**
 * Every active station's risk, from this minute or, for an archive, from where its counts end.
 * @param {import("../core/client.js").Client} api @param {number} hours @returns {Promise<Api["StockPage"]>}
 */
export async function readStock(api, hours) {
  const page = await api.get("stock", { hours });
  const rest = page.next == null ? [] : await api.list("stock", { hours, from: page.from, after: page.next });
  return { ...page, items: page.items.concat(rest) };
}

/** @param {Api["StockPage"]} stock */
export const stockAge = ({ stock_age_minutes: age }) => age != null && `newest report ${duration(age)} old`;

/**
 * What the server says is wrong with the stock. A system that has none is not at fault.
 * @param {Api["StockPage"] | Api["StationStock"]} stock
 */
export function stockWarnings({ stock_age_minutes: age, warnings }) {
  const ofStock = warnings.filter(({ code }) => age != null && code.endsWith("-stock"));
  return ofStock.map(({ code, message }) => notice(code === "missing-stock" ? "info" : "warning", message));
}
