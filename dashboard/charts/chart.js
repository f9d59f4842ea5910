// A Plotly chart in the dashboard's style. Plotly is large, so it is fetched when the first chart is due.

import { fill, h, setAttributes } from "../core/dom.js";
import { faded, palette } from "../core/theme.js";
import { Drawing } from "../ui/drawing.js";
import { failure, loading } from "../ui/states.js";

/** @import { Palette } from "../core/theme.js" */
/** @typedef {Partial<import("plotly.js").PlotData>} Trace */
/** @typedef {Partial<import("plotly.js").Layout>} Layout */
/** @typedef {(colours: Palette, width: number) => {data: Trace[], layout?: Layout}} Figure */

/** @type {Promise<typeof import("plotly.js")> | undefined} */
let library;

function loadPlotly() {
  return (library ??= new Promise((resolve, reject) => {
    const onerror = () => {
      library = undefined;
      reject(new Error("The chart library did not load. Check your connection."));
    };
    document.head.append(h("script", { src: "assets/plotly.min.js", onload: () => resolve(window.Plotly), onerror }));
  }));
}

/** Plotly reads tags and entities in labels, so users' text must pass through here. @param {string} text */
export const literal = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

/** @param {Layout} layout @param {Palette} colours @returns {Layout} */
function styled(layout, colours) {
  const axis = { gridcolor: faded(colours.line, 0.7), zerolinecolor: colours.line, automargin: true, fixedrange: true };
  const font = { family: getComputedStyle(document.body).fontFamily, size: 12, color: colours.muted };
  return {
    font,
    paper_bgcolor: colours.surface,
    plot_bgcolor: colours.surface,
    margin: { l: 8, r: 12, t: 8, b: 8, pad: 4 },
    hovermode: "x unified",
    hoverlabel: { bgcolor: colours.surface, bordercolor: colours.line, font: { ...font, color: colours.ink } },
    legend: {
      orientation: "h",

      x: 0,
      y: 1.02,
      yanchor: "bottom",
      traceorder: "normal",
      itemdoubleclick: false,
      font: { size: 11 },
    },
    dragmode: false,
    ...layout,
    xaxis: { ...axis, showgrid: false, tickangle: 0, spikethickness: 1, spikecolor: colours.muted, ...layout.xaxis },
    yaxis: { ...axis, rangemode: "tozero", separatethousands: true, exponentformat: "none", ...layout.yaxis },
  };
}

class Chart extends Drawing {
  #figure;
  #plot = h("div.plot");

  /** @param {Figure} figure */
  constructor(figure) {
    super();
    this.#figure = figure;
  }

  /** @override */
  async draw() {
    const plotly = await loadPlotly().catch((error) => fill(this, failure(error, this.redraw)));
    if (!plotly || !this.isConnected) return;
    if (!this.contains(this.#plot)) fill(this, this.#plot);
    const [colours, width, height] = [palette(), this.clientWidth, this.clientHeight];
    const { data, layout } = this.#figure(colours, width);
    await plotly.react(this.#plot, data, styled({ ...layout, width, height }, colours), { displayModeBar: false });
  }

  /** @override */
  disconnectedCallback() {
    super.disconnectedCallback();
    if (this.contains(this.#plot)) window.Plotly.purge(this.#plot);
  }
}
customElements.define("dock-chart", Chart);

/** @param {string} label what it shows, for those who cannot see it @param {number} height @param {Figure} figure */
export function chart(label, height, figure) {
  const element = new Chart(figure);
  setAttributes(element, { role: "img", "aria-label": label, style: `height:${height}px` });
  fill(element, loading());
  return element;
}
