// One station: its forecast, its stock, its weekly pattern and its neighbours.

import { h } from "../../core/dom.js";
import { counted, dotted, stationName } from "../../core/format.js";
import { address, parameters } from "../../core/route.js";
import { distance } from "../../map/camera.js";
import { StationMap, placesOf } from "../../map/map.js";
import { card, page } from "../../ui/layout.js";
import { emptyState, nextStep } from "../../ui/states.js";
import { forecastCard } from "./forecast.js";
import { patternCard } from "./pattern.js";
import { searchBox } from "./search.js";
import { stockCard } from "./stock.js";

const NEIGHBOURS = 7;

/** @param {Api["Station"]} station @param {Api["Station"][]} stations */
function nearbyCard(station, stations) {
  const [here] = placesOf([station]);
  if (!here) return null;
  const places = placesOf(stations.filter((other) => other.active || other === station));
  const nearest = places.toSorted((a, b) => distance(a.point, here.point) - distance(b.point, here.point));
  const map = new StationMap(places, { subject: nearest.slice(0, NEIGHBOURS) });
  map.show({
    marker: (id, { accent, calm }) => ({
      shape: "disc",
      colour: id === here.id ? accent : calm,
      weight: id === here.id ? 0.7 : 0,
    }),
    describe: (id) => [id],
  });
  map.classList.add("small");
  return card({ title: "Nearby", note: "Choose a neighbour to open it" }, map);
}

/** @param {import("../../main.js").Context} context */
export async function stationView(context) {
  /** @type {Api["Station"][]} */
  const stations = await context.api.list("stations", { all: true });
  const wanted = parameters().get("station") ?? "";
  const station = stations.find(({ station_id, aliases }) => station_id === wanted || aliases.includes(wanted));
  const frame = { parent: "stations", tools: searchBox("", (q) => (location.hash = address("stations", { q }))) };
  if (!station) {
    const advice = emptyState(`No station has the id “${wanted}”`, "Search for it by name.");
    return page({ title: "No such station", ...frame }, h("section.card", advice));
  }

  const { station_id: id, capacity, aliases } = station;
  const [path, nearby] = [`stations/${encodeURIComponent(id)}`, nearbyCard(station, stations)];
  const note = dotted(
    `Station ${id}`,
    aliases.length > 0 && `also ${aliases.join(", ")}`,
    !!capacity && counted(capacity, "dock"),
  );
  return page(
    { title: stationName(station), note, ...frame },
    context.system.champion == null
      ? h("section.card", nextStep(context))
      : [forecastCard(context, id, path), stockCard(context, path)],
    h(nearby ? "div.columns.main-first" : "div", patternCard(context, id), nearby),
  );
}
