// Horizontal bars, one row for each named thing.

import { chart, literal } from "./chart.js";

/**
 * @typedef {object} Series
 * @property {string} name
 * @property {(number | null | undefined)[]} values
 * @property {(colours: import("../core/theme.js").Palette) => string | string[]} colour
 */

const PIXELS_A_LETTER = 6.5;
const FIGURE_PIXELS = 48;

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
  const all = series.flatMap(({ values }) => values.map((value) => value ?? 0));
  const [least, most] = [Math.min(0, ...all), Math.max(0, ...all)];
  return chart(label, 30 * names.length + (isGrouped ? 64 : 20), (colours, width) => {
    // Room for the figures at the bars' ends.
    const room = (most - least) * (isGrouped ? 0.02 : FIGURE_PIXELS / (0.4 * width));
    const range = [least < 0 ? least - room : 0, most + room];
    return {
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
        textposition: isGrouped ? "none" : "outside",
        textfont: { color: colours.ink },
        textangle: 0,
        cliponaxis: false,
      })),
      layout: {
        hovermode: "closest",
        showlegend: isGrouped,
        bargap: 0.28,
        xaxis: { range, showgrid: isGrouped, showticklabels: isGrouped, zerolinecolor: colours.muted, zeroline: true },
        yaxis: {
          range: [names.length - 0.5, -0.5],
          tickvals: rows,
          ticktext: names.map((name) => literal(shortened(name, Math.floor((0.45 * width) / PIXELS_A_LETTER)))),
          tickfont: { color: colours.ink },
          showgrid: false,
          zeroline: false,
        },
      },
    };
  });
}
