// Numbers and words.

export const UNKNOWN = "–";

/** @type {Intl.NumberFormat[]} by number of decimals; making one is slow */
const formats = [];

/** @param {number | null | undefined} value */
export function number(value, decimals = 0) {
  if (value == null) return UNKNOWN;
  formats[decimals] ??= new Intl.NumberFormat("en", {
    minimumFractionDigits: decimals,
    maximumFractionDigits: decimals,
    signDisplay: "negative",
  });
  return formats[decimals].format(value).replace("-", "−");
}

/** Expected trips: tenths matter only in small numbers. @param {number} mean */
export const trips = (mean) => number(mean, Math.abs(mean) < 10 ? 1 : 0);

/** @param {number | null | undefined} share */
export const percent = (share, decimals = 0) => (share == null ? UNKNOWN : `${number(100 * share, decimals)}%`);

/** @param {number | null | undefined} share */
export const signedPercent = (share) => `${share != null && share >= 0.0005 ? "+" : ""}${percent(share, 1)}`;

/** A forecast is never certain, so it does not round to 0% or 100%. @param {number} share */
export const chance = (share) => (share < 0.005 ? "<1%" : share >= 0.995 ? ">99%" : percent(share));

/** `1 bike`, `2 bikes` @param {number} count @param {string} noun */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} count */
export const bytes = (count) => (count < 1e6 ? `${number(Math.ceil(count / 1e3))} kB` : `${number(count / 1e6, 1)} MB`);

/** Only a plain first word is changed, so that an option's name keeps its spelling. @param {string} text */
export const capitalised = (text) => text.replace(/^[a-z](?=[a-z-]*(\s|$))/, (letter) => letter.toUpperCase());

/** @param {string} text */
export const sentence = (text) => capitalised(text).replace(/[^.!?]$/, "$&.");

/** Without case and accents. @param {string} text */
export const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

/** @param {{station_id: string, name?: string | null}} station */
export const stationName = (station) => station.name || station.station_id;

/** The parts that are there, on one line. @param {(string | false | null | undefined)[]} parts */
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");
