// What an import read, and what it left out.

import { h } from "../../core/dom.js";
import { counted, number } from "../../core/format.js";
import { days } from "../../core/time.js";
import { folded, stat, stats } from "../../ui/layout.js";

const COUNTS = /** @type {const} */ ([
  ["departures", "Departures"],
  ["arrivals", "Arrivals"],
  ["new_stations", "New stations"],
  ["already_counted", "Counted before"],
  ["duplicates", "Duplicates"],
  ["unreadable", "Unreadable"],
  ["without_start_station", "No start station"],
  ["without_end_station", "No end station"],
  ["ambiguous_times", "Ambiguous times"],
  ["stray_trips", "Stray trips"],
  ["false_starts", "False starts"],
]);
const LISTED_WINDOWS = 4;

/** @param {Api["Window"][]} windows */
function covered(windows) {
  const more = windows.length > LISTED_WINDOWS ? ` and ${counted(windows.length - LISTED_WINDOWS, "more span")}` : "";
  return windows.length === 0 ? [] : [`Covers ${windows.slice(0, LISTED_WINDOWS).map(days).join(", ")}${more}.`];
}

/** @param {Api["ImportReport"]} report */
export function importReport(report) {
  const { rows, coverage, notes, skipped, unreadable_sample: sample } = report;
  const counts = COUNTS.filter(([name]) => report[name] > 0).map(([name, label]) => stat(label, number(report[name])));
  const remarks = [...covered(coverage), ...notes, ...skipped.map((name) => `Skipped: ${name}`)].map((remark) =>
    h("li", remark),
  );
  return h(
    "div.stack.import-report",
    stats(stat("Rows", number(rows)), counts),
    remarks.length > 0 && h("ul.remarks", remarks),
    sample.length > 0 && folded("Some of the unreadable rows", h("pre", sample.join("\n"))),
  );
}
