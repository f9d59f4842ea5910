// The hour slider, over a bar for each hour's total.

import { h } from "../../core/dom.js";
import { clock } from "../../core/time.js";

/** @param {Api["HourForecast"][]} hours @param {(index: number) => void} onInput @param {() => void} onSettle */
export function hourSlider(hours, onInput, onSettle) {
  const top = Math.max(1, ...hours.map((hour) => hour.departures.mean));
  const bars = hours.map((hour) => h("span", { style: `height:${8 + (92 * hour.departures.mean) / top}%` }));
  const ticks = hours.filter((_, index) => index % 4 === 0).map(({ hour }) => h("span", clock(hour)));
  const input = h("input", { id: "hour", type: "range", min: 0, max: hours.length - 1, "aria-label": "Hour" });
  input.oninput = () => onInput(input.valueAsNumber);
  input.onchange = onSettle;
  return {
    element: h("div.slider", h("div.bars", bars), input, h("div.ticks", { "aria-hidden": "true" }, ticks)),
    /**
     * Marks the hours from `first` to `last`, where the handle stands.
     * @param {number} first @param {number} last @param {string} text
     */
    show(first, last, text) {
      input.valueAsNumber = last;
      input.ariaValueText = text;
      bars.forEach((bar, index) => bar.classList.toggle("on", index >= first && index <= last));
    },
  };
}
