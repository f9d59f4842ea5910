// Which days have data, as months shaded by their departures.

import { h } from "../../core/dom.js";
import { counted, dotted, number } from "../../core/format.js";
import { range, sum } from "../../core/numbers.js";
import { MONTHS, WEEKDAYS, dayAndDate, weekday } from "../../core/time.js";
import { folded } from "../../ui/layout.js";
import { emptyState } from "../../ui/states.js";

/**
 * @typedef {object} Coverage
 * @property {Map<string, Api["DayCoverage"]>} days by date
 * @property {Map<string, string>} special the names of holidays and events, by date
 * @property {number} most the departures of the busiest day
 */

const OPEN_MONTHS = 16;

/** @param {string} day @param {Coverage} coverage */
function cell(day, { days, special, most }) {
  const {
    covered_hours: covered = 0,
    hours = 24,
    departures = 0,
    implausible_hours: implausible = 0,
  } = days.get(day) ?? {};
  const isPartial = covered > 0 && covered - implausible < hours;
  const count = covered > 0 ? counted(departures, "departure") : "no data";
  return h("span", {
    class: [covered > 0 && "covered", isPartial && "partial", special.has(day) && "special"].filter(Boolean).join(" "),
    title: dotted(
      dayAndDate(day),
      special.get(day),
      count,
      covered > 0 && covered < hours && `${covered} of ${hours} hours`,
      implausible > 0 && `${counted(implausible, "hour")} held back as implausible`,
    ),
    style: `--share:${Math.round(22 + (78 * departures) / most)}%;grid-column:${weekday(day) + 1}`,
  });
}

/** @param {string} month as YYYY-MM @param {Coverage} coverage */
function monthGrid(month, coverage) {
  const [year, ordinal] = month.split("-").map(Number);
  const length = new Date(Date.UTC(year, ordinal, 0)).getUTCDate();
  const dates = range(1, length).map((day) => `${month}-${String(day).padStart(2, "0")}`);
  const known = dates.flatMap((day) => coverage.days.get(day) ?? []);
  const [name, total] = [`${MONTHS[ordinal - 1]} ${year}`, sum(known.map((day) => day.departures))];
  return h(
    "div.month",
    { role: "img", "aria-label": `${name}: data on ${known.length} of ${length} days, ${counted(total, "departure")}` },
    h("div.row.apart", h("strong", name), h("small", number(total))),
    h("div.days", ...WEEKDAYS.map((day) => h("small", day[0])), ...dates.map((day) => cell(day, coverage))),
  );
}

/** @param {string} classes @param {string} text */
const key = (classes, text) => h("span.marked", h("span.days.sample", h("span", { class: classes })), text);

/** @param {Api["DayCoverage"][]} all oldest first @param {Api["SpecialDay"][]} specialDays */
export function coverageCalendar(all, specialDays) {
  const known = all.filter((day) => day.covered_hours > 0);
  if (known.length === 0)
    return [emptyState("No day has counts yet", "Import trips or hourly counts, and their days appear here.")];
  /** @type {Coverage} */
  const coverage = {
    days: new Map(known.map((day) => [day.date, day])),
    special: new Map(
      specialDays.filter((day) => day.kind !== "ordinary").map((day) => [day.date, day.name || day.kind]),
    ),
    most: Math.max(1, ...known.map((day) => day.departures)),
  };
  const grids = [...new Set(known.map((day) => day.date.slice(0, 7)))].map((month) => monthGrid(month, coverage));
  const older = grids.slice(0, -OPEN_MONTHS);
  return [
    older.length > 0 && folded(counted(older.length, "earlier month"), h("div.months", older)),
    h("div.months", grids.slice(-OPEN_MONTHS)),
    h(
      "div.legend",
      h("span.marked", "0", h("span.ramp.single"), `${number(coverage.most)} a day`),
      key("covered partial", "Part of the day, or implausible"),
      key("", "No data"),
      key("special", "Holiday or event"),
      h("span", `${counted(known.length, "day")} in all. Months without data are left out.`),
    ),
  ];
}
