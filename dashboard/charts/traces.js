// The lines, bands and axes that charts share.

import { faded } from "../core/theme.js";
import { HOUR_MS, wallClock } from "../core/time.js";

/** @import { Layout, Trace } from "./chart.js" */
/** @typedef {(string | number)[]} Xs */
/** @typedef {(number | null | undefined)[]} Ys */

export const DAY_MS = 24 * HOUR_MS;

/**
 * @param {string} name @param {Xs} x @param {Ys} y @param {Trace["line"]} style @param {string} format of d3
 * @returns {Trace}
 */
export function line(name, x, y, style, format = ",.1~f") {
  const values = y.map((value) => value ?? null);
  return {
    type: "scatter",
    mode: "lines",
    name,
    x,
    y: values,
    line: { width: 2, ...style },
    hovertemplate: `%{y:${format}}`,
  };
}

/** @param {Trace} trace @returns {Trace} */
export const withoutHover = (trace) => ({ ...trace, hoverinfo: "skip", hovertemplate: "" });

/**
 * The range from p10 to p90.
 * @param {Xs} x @param {number[]} low @param {number[]} high @param {string} colour @returns {Trace[]}
 */
export function band(x, low, high, colour) {
  const [lower, upper] = [low, high].map((edge) => line("80% range", x, edge, { width: 0 }));
  return [
    { ...withoutHover(lower), showlegend: false },
    {
      ...upper,
      fill: "tonexty",
      fillcolor: faded(colour, 0.2),
      customdata: low,
      hovertemplate: "%{customdata:,} to %{y:,}",
    },
  ];
}

/** An upright dotted line. @param {string} x @param {string} color @returns {Partial<import("plotly.js").Shape>} */
export function rule(x, color) {
  return { type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, line: { color, width: 1, dash: "dot" } };
}

/**
 * An axis of local times, with a rule where the forecast starts.
 * @param {string} start @param {string} colour @param {number} width @returns {Layout}
 */
export function timeline(start, colour, width) {
  return {
    xaxis: {
      type: "date",
      nticks: Math.round(width / 60),
      hoverformat: "%a %-d %b, %H:%M",
      tickformatstops: [
        { dtickrange: [null, DAY_MS - 1], value: width < 700 ? "%H:%M\n%a" : "%H:%M\n%a %-d %b" },
        { dtickrange: [DAY_MS, null], value: "%a<br>%-d %b" },
      ],
    },
    shapes: [rule(wallClock(start), colour)],
  };
}
