// Light or dark, and the stylesheet's colours for what is drawn by script.

import { clamp } from "./numbers.js";

const ITEM = "dockcast-theme";
const NAMES = /** @type {const} */ ([
  "ink",
  "muted",
  "line",
  "surface",
  "accent",
  "arrivals",
  "empty",
  "full",
  "calm",
  "area",
  "low",
  "middle",
  "high",
]);
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

/** @typedef {Record<(typeof NAMES)[number], string>} Palette each as `rgb(r, g, b)` */

/** @type {Palette | undefined} */
let resolved;

/** @returns {Palette} */
export function palette() {
  if (resolved) return resolved;
  // A custom property keeps its `light-dark()` until an element uses it.
  const probe = document.body.appendChild(document.createElement("i"));
  const entries = NAMES.map((name) => {
    probe.style.color = `var(--${name})`;
    return [name, getComputedStyle(probe).color];
  });
  probe.remove();
  return (resolved = Object.fromEntries(entries));
}

/** @param {string} colour of the palette */
const channels = (colour) => colour.slice("rgb(".length, -1).split(",").map(Number);

/** @param {string} colour of the palette @param {number} opacity */
export const faded = (colour, opacity) => `rgba(${channels(colour)},${opacity})`;

/** The colour at `share`, from 0 to 1, along evenly spaced stops. @param {string[]} stops @param {number} share */
export function along(stops, share) {
  const position = clamp(share, 0, 1) * (stops.length - 1);
  const index = Math.min(Math.floor(position), stops.length - 2);
  const [from, to] = [channels(stops[index]), channels(stops[index + 1])];
  return `rgb(${from.map((value, channel) => Math.round(value + (to[channel] - value) * (position - index)))})`;
}

export const isDark = () => document.documentElement.dataset.theme === "dark";

function apply() {
  document.documentElement.dataset.theme = localStorage.getItem(ITEM) ?? (prefersDark.matches ? "dark" : "light");
  resolved = undefined;
  dispatchEvent(new Event("themechange"));
}

export function restoreTheme() {
  prefersDark.addEventListener("change", apply);
  apply();
}

/** Switching back to the device's own theme goes back to following it. */
export function switchTheme() {
  if (isDark() !== prefersDark.matches) localStorage.removeItem(ITEM);
  else localStorage.setItem(ITEM, isDark() ? "light" : "dark");
  apply();
}
