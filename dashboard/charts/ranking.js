// Horizontal bars, one row for each named thing.

import { chart, literal } from "./chart.js";

/**
 * @typedef {object} Series
 * @property {string} name
 * @property {(number | null | undefined)[]} values
 * @property {(colours: import("../core/theme.js").Palette) => string | string[]} colour
 */

const PIXELS_A_LETTER = 6.5;

/** @param {string} text @param {number} letters */
const shortened = (text, letters) =>
  [...text].length > letters ? `${[...text].slice(0, letters - 1).join("")}…` : text;

/**
 * @param {string} label @param {string[]} names which may be users' text, and may repeat
 * @param {string} format of d3 @param {Series[]} series
 */
export function rankingChart(label, names, format, series) {
  const rows = names.map((_, row) => row);
  const isGrouped = series.length > 1;
  return chart(label, 30 * names.length + (isGrouped ? 64 : 20), (colours, width) => ({
    data: series.map(({ name, values, colour }) => ({
      type: "bar",
      orientation: "h",
      name,
      y: rows,
      x: values.map((value) => value ?? null),
      marker: { color: colour(colours) },
      hovertext: names.map(literal),
      hovertemplate: `%{hovertext}<br>${name}: %{x:${format}}<extra></extra>`,
      texttemplate: `%{x:${format}}`,
      textposition: isGrouped ? "none" : "auto",
      textangle: 0,
      cliponaxis: false,
    })),
    layout: {
      hovermode: "closest",
      showlegend: isGrouped,
      bargap: 0.28,
      xaxis: { showgrid: isGrouped, showticklabels: isGrouped, zerolinecolor: colours.muted, zeroline: true },
      yaxis: {
        range: [names.length - 0.5, -0.5],
        tickvals: rows,
        ticktext: names.map((name) => literal(shortened(name, Math.floor((0.5 * width) / PIXELS_A_LETTER)))),
        tickfont: { color: colours.ink },
        showgrid: false,
        zeroline: false,
      },
    },
  }));
}
