// The kinds of file, and a first guess at which one a file is.

export const KINDS = {
  trips: "Trips",
  records: "Hourly counts",
  weather: "Weather",
  calendar: "Holidays and events",
  stations: "Station list",
  status: "History of stock",
  gbfs: "GBFS document",
};
/** @typedef {keyof typeof KINDS} Kind */

const SNIFFED_BYTES = 4096;
/** @type {[Kind, RegExp][]} the first that matches the start of the file wins */
const BY_HEADER = [
  ["gbfs", /"last_updated"|"num_(bikes|vehicles)_available"|"data"\s*:\s*\{\s*"stations"/],
  ["records", /\bdepartures\b/],
  ["status", /\bbikes\b|bikes_available|available_bikes/],
  ["weather", /temperature|precipitation|utc_offset_seconds/],
  ["trips", /start|depart|origin|ride|trip|from/],
  ["stations", /\b(lat|latitude|capacity)\b/],
  ["calendar", /^\W*date\b|holiday/],
];
/** @type {[Kind, RegExp][]} for archives and spreadsheets */
const BY_NAME = [
  ["trips", /trip/],
  ["weather", /weather|meteo/],
  ["records", /records|hourly|counts/],
  ["calendar", /calendar|holiday|event/],
  ["status", /status|stock/],
  ["stations", /station/],
];

/** @param {File} file */
async function header(file) {
  if (/\.(zip|xlsx)$/i.test(file.name)) return "";
  const isPacked = /\.gz$/i.test(file.name);
  const reader = (isPacked ? file.stream().pipeThrough(new DecompressionStream("gzip")) : file.stream()).getReader();
  const text = new TextDecoder().decode((await reader.read()).value?.slice(0, SNIFFED_BYTES)).trimStart();
  await reader.cancel();
  return /^[[{]/.test(text) ? text : text.split("\n")[0];
}

/** @param {[Kind, RegExp][]} signs @param {string} text */
const match = (signs, text) => signs.find(([, sign]) => sign.test(text.toLowerCase()))?.[0];

/** @param {File} file @returns {Promise<Kind>} */
export async function guessKind(file) {
  // The server has the last word on a file that cannot be read.
  return match(BY_HEADER, await header(file).catch(() => "")) ?? match(BY_NAME, file.name) ?? "trips";
}
