// A station's stock and risk, in words and marks.

import { h } from "../core/dom.js";
import { UNKNOWN, capitalised, chance, counted, dotted } from "../core/format.js";
import { quantile, range } from "../core/numbers.js";
import { chosen } from "../core/route.js";
import { dayAndClock, duration } from "../core/time.js";
import { segmented } from "./controls.js";
import { notice } from "./states.js";

/** From this chance on, a station is "likely" to run empty or full. */
export const LIKELY = 0.5;
/** Below this chance, a station needs no attention. */
export const SLIGHT = 0.2;
const STALE_MINUTES = 120;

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

/** A likely time is not good to the minute. @param {string} time */
export const about = (time) => `about ${dayAndClock(time).slice(0, -1)}0`;

/** The likelier of running empty and running full. @param {Api["StockRisk"]} station */
export function fate({ p_empty, p_full, empty_at, full_at }) {
  if (p_empty == null || p_full == null) return null;
  /** @type {"empty" | "full"} */
  const kind = p_empty >= p_full ? "empty" : "full";
  // Rounded as it is shown, so that words and marks agree with the figure.
  return { kind, chance: Math.round(100 * Math.max(p_empty, p_full)) / 100, at: kind === "empty" ? empty_at : full_at };
}

/** @param {Api["StockRisk"]} station */
export function outlook(station) {
  const likelier = fate(station);
  if (!likelier) return { closed: "Closed", unreported: "No stock report", open: "Not projected" }[station.status];
  if (likelier.chance < SLIGHT) return dotted("Low risk", chance(likelier.chance));
  const isSoAlready = station.bikes === (likelier.kind === "empty" ? 0 : station.capacity);
  if (isSoAlready) return `Already ${likelier.kind}`;
  const when = likelier.at ? ` ${about(likelier.at)}` : "";
  return dotted(capitalised(likelier.kind) + when, `${chance(likelier.chance)} chance`);
}

/** @param {"empty" | "full" | "calm" | "unknown"} kind the same shapes as on the map @param {string} text */
export const marked = (kind, text) => h("span.marked", h(`span.mark.${kind}`), text);

/** @param {Api["StockRisk"]} station */
export function markedOutlook(station) {
  const likelier = fate(station);
  return marked(!likelier ? "unknown" : likelier.chance < SLIGHT ? "calm" : likelier.kind, outlook(station));
}

/** @param {Api["StockRisk"]} station */
export function move({ bikes_to_add: bikes }) {
  if (bikes == null) return UNKNOWN;
  return bikes === 0 ? "Leave" : bikes > 0 ? `Add ${bikes}` : `Take ${-bikes}`;
}

/** @param {Api["StockRisk"]} station */
export function held({ bikes, capacity }) {
  if (bikes == null) return UNKNOWN;
  return capacity ? `${bikes} of ${capacity}` : counted(bikes, "bike");
}

/** @param {Api["StockRisk"]} station */
export function targetRange({ target_low: low, target_high: high }) {
  if (low == null) return UNKNOWN;
  return low === high ? `${low}` : `${low}–${high}`;
}

/** The docks as a bar, filled as far as there are bikes. @param {Api["StockRisk"]} station */
export function gauge(station) {
  const { bikes, capacity } = station;
  const bar =
    bikes != null && !!capacity && h("span.gauge", h("span", { style: `width:${(100 * bikes) / capacity}%` }));
  return h("span.marked", bar, held(station));
}

/** The median age of the stock figures, in minutes. @param {Api["StockRisk"][]} stations */
export function stockAge(stations) {
  const ages = stations.flatMap((station) => station.age_minutes ?? []);
  return ages.length > 0 ? quantile(ages, 0.5) : null;
}

/** @param {number | null | undefined} minutes */
export function staleWarning(minutes) {
  if (minutes == null || minutes <= STALE_MINUTES) return null;
  return notice("warning", `The risks rest on stock figures that are ${duration(minutes)} old. Check the GBFS feed.`);
}
