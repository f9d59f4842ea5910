// The API writes times with the system's own offset, so their digits are the system's wall clock.
// They are read as if they were UTC, which keeps the browser's zone out of it.

export const HOUR_MS = 3_600_000;
export const WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
export const MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

/** @param {string} time a local time, or a date */
export const wallClock = (time) => (time.length > 10 ? time.slice(0, 16) : `${time}T00:00`);

/** @param {string} time */
const asUtc = (time) => new Date(`${wallClock(time)}Z`);

/** From 0 for Monday. @param {string} time */
export const weekday = (time) => (asUtc(time).getUTCDay() + 6) % 7;

/** `08:00` @param {string} time */
export const clock = (time) => time.slice(11, 16);

/** `Sat 08:00` @param {string} time */
export const dayAndClock = (time) => `${WEEKDAYS[weekday(time)]} ${clock(time)}`;

/** @param {Date} day */
const writeDate = (day) => `${day.getUTCDate()} ${MONTHS[day.getUTCMonth()]} ${day.getUTCFullYear()}`;

/** `8 Mar 2025` @param {string} time */
export const date = (time) => writeDate(asUtc(time));

/** `Mar 2025` @param {string} month as YYYY-MM */
export const monthName = (month) => `${MONTHS[Number(month.slice(5)) - 1]} ${month.slice(0, 4)}`;

/** @param {string} month as YYYY-MM @param {number} years */
export const yearsBefore = (month, years) => `${Number(month.slice(0, 4)) - years}${month.slice(4)}`;

/** `Sat 8 Mar 2025` @param {string} time */
export const dayAndDate = (time) => `${WEEKDAYS[weekday(time)]} ${date(time)}`;

/** `8 Mar 2025, 08:00` @param {string} time */
export const dateAndClock = (time) => `${date(time)}, ${clock(time)}`;

/** `1 Mar – 31 Mar 2025`: the first and the last day that the window touches. @param {Api["Window"]} window */
export function days({ from, to }) {
  const [first, last] = [date(from), writeDate(new Date(asUtc(to).getTime() - 1))];
  if (first === last) return first;
  return `${first.slice(-4) === last.slice(-4) ? first.slice(0, -5) : first} – ${last}`;
}

/** An instant for the API. @param {string} time @param {number} hours */
export const hoursAfter = (time, hours) => new Date(Date.parse(time) + hours * HOUR_MS).toISOString();

/** @param {string} day as YYYY-MM-DD */
export const dayAfter = (day) => hoursAfter(day, 24).slice(0, 10);

/** `12 min`, `5 h`, `3 days` @param {number} minutes */
export function duration(minutes) {
  if (minutes < 90) return `${Math.round(minutes)} min`;
  return minutes < 48 * 60 ? `${Math.round(minutes / 60)} h` : `${Math.round(minutes / 1440)} days`;
}
