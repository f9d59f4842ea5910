// The stations that count as one.

import { h } from "../../core/dom.js";
import { UNKNOWN, capitalised } from "../../core/format.js";
import { stationAddress } from "../../core/route.js";
import { action, confirmed, field, form } from "../../ui/controls.js";
import { folded, table } from "../../ui/layout.js";
import { toast } from "../../ui/states.js";

/** @import { Context } from "../../main.js" */

const PARTING = "Each gets its own counts back, and they are not merged again unasked.";

/** @param {string | null | undefined} name @param {string} id */
const named = (name, id) => (name && name !== id ? `${name} (${id})` : id);

/** @param {Context} context @param {() => Promise<unknown>} onChange */
function mergeForm({ api }, onChange) {
  const suggestions = h("datalist", { id: "station-ids" });
  const [station, into] = [0, 1].map(() => h("input", { required: true, list: suggestions.id, autocomplete: "off" }));
  const merge = async () => {
    await api.send("POST", "merges", { station_id: station.value.trim(), into: into.value.trim() });
    toast("good", "The stations are merged.");
    await onChange();
  };
  const fields = h("div.fields", field("Station id", station), field("Into station id", into));
  const fold = folded("Merge two stations", form("Merge", merge, fields, suggestions));
  const suggest = async () => {
    // Ids can be typed without suggestions.
    const stations = await api.list("stations", { all: true }).catch(() => []);
    suggestions.append(...stations.map(({ station_id, name }) => h("option", { value: station_id }, name)));
  };
  fold.addEventListener("toggle", suggest, { once: true });
  return fold;
}

/** @param {Context} context @param {Api["Merge"]} merge @param {() => Promise<unknown>} onChange */
function partButton({ api }, { id, station_id, name, into, into_name }, onChange) {
  const label = `Part ${named(name, station_id)} from ${named(into_name, into)}`;
  const part = async () => {
    if (!(await confirmed(`${label}?`, PARTING, "Part them"))) return;
    await api.send("DELETE", `merges/${id}`);
    await onChange();
  };
  return action("Part", part, { "aria-label": label });
}

/** @param {Context} context @param {() => Promise<unknown>} onChange */
export async function mergeList(context, onChange) {
  /** @type {Api["Merge"][]} */
  const merges = await context.api.list("merges");
  const list = table("Merged stations", merges, 10, [
    ["Station", (merge) => named(merge.name, merge.station_id)],
    ["Counts as", (merge) => h("a", { href: stationAddress(merge.listed_as) }, named(merge.into_name, merge.into))],
    ["Listed as", (merge) => merge.listed_as, "wide-only"],
    ["Why", ({ reason }) => capitalised(reason ?? UNKNOWN), "wide-only"],
    context.isOperator && ["Actions", (merge) => partButton(context, merge, onChange), "actions"],
  ]);
  return [
    merges.length > 0 ? list : h("p.muted", "No stations are merged."),
    context.isOperator && mergeForm(context, onChange),
  ];
}
