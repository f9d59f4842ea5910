// The address's fragment holds all that is needed to show a view again.

/** @typedef {Record<string, string | number | null | undefined>} Changes null or "" removes a parameter */

export function parameters() {
  return new URLSearchParams(location.hash.slice(1));
}

/** @param {URLSearchParams} base @param {Changes} changes */
function fragment(base, changes) {
  for (const [name, value] of Object.entries(changes)) {
    if (value == null || value === "") base.delete(name);
    else base.set(name, String(value));
  }
  return `#${base}`;
}

/** The address of a view of the current system. @param {string} view @param {Changes} more */
export function address(view, more = {}) {
  return fragment(new URLSearchParams(), { system: parameters().get("system"), view, ...more });
}

/** @param {string} station its id */
export const stationAddress = (station) => address("station", { station });

/** Records a choice within the view, without a step in the history. @param {Changes} changes */
export function amend(changes) {
  history.replaceState(null, "", fragment(parameters(), changes));
}

/**
 * The choice that a parameter names, if it names one.
 * @template {string | number} T
 * @param {string} name @param {readonly T[]} choices
 */
export function chosen(name, choices) {
  const asked = parameters().get(name);
  return choices.find((choice) => String(choice) === asked);
}
