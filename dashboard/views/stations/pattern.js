// A station's usual week, this year against last.

import { chart } from "../../charts/chart.js";
import { flowColour } from "../../charts/demand.js";
import { DAY_MS, line } from "../../charts/traces.js";
import { fill, h } from "../../core/dom.js";
import { capitalised } from "../../core/format.js";
import { range } from "../../core/numbers.js";
import { days, hoursAfter, wallClock } from "../../core/time.js";
import { segmented } from "../../ui/controls.js";
import { card } from "../../ui/layout.js";
import { deferred, emptyState } from "../../ui/states.js";

/** @import { Flow } from "../../charts/demand.js" */

/** @type {Flow[]} */
const FLOWS = ["departures", "arrivals"];
/** Any week from a Monday lets a date axis name the days and hours. */
const WEEK = range(0, 167).map((hour) => wallClock(hoursAfter("2024-01-01", hour)));

/** @param {Api["Pattern"]} pattern @param {Flow} flow */
function patternChart({ recent, earlier }, flow) {
  return chart(`Mean ${flow} in each hour of the week, lately and in the earlier year`, 280, (colours) => ({
    data: [
      earlier && line(days(earlier.window), WEEK, earlier[flow], { color: colours.muted, width: 1.5, dash: "dot" }),
      recent && line(days(recent.window), WEEK, recent[flow], { color: flowColour(flow, colours) }),
    ].filter((trace) => !!trace),
    layout: {
      showlegend: true,
      xaxis: {
        type: "date",
        dtick: DAY_MS,
        tickformat: "%a",
        hoverformat: "%A %H:%M",
        ticklabelmode: "period",
        showgrid: true,
      },
    },
  }));
}

/** @param {import("../../main.js").Context} context @param {string} station its id */
export function patternCard({ api }, station) {
  const tools = h("div");
  const body = deferred(async () => {
    /** @type {Api["Pattern"]} */
    const pattern = await api.get("pattern", { stations: station });
    const choices = FLOWS.filter((flow) =>
      [pattern.recent, pattern.earlier].some((week) => week?.[flow].some((mean) => mean != null)),
    );
    if (choices.length === 0)
      return emptyState("No counts yet", "The pattern appears once this station’s trips are imported.");
    const holder = h("div");
    const show = () => fill(holder, patternChart(pattern, flow.value));
    const flow = segmented({ name: "flow", label: "Flow", choices, describe: capitalised }, show);
    fill(tools, flow.element);
    show();
    return [holder, !pattern.earlier && h("small", "Import the same season of an earlier year to compare with it.")];
  });
  return card({ title: "Weekly pattern", note: "Mean trips an hour, lately and in the earlier year", tools }, body);
}
