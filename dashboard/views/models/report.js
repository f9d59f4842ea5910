// A model's adaptation report, as charts.

import { chart, literal } from "../../charts/chart.js";
import { rankingChart } from "../../charts/ranking.js";
import { line } from "../../charts/traces.js";
import { h } from "../../core/dom.js";
import {
  capitalised,
  counted,
  dotted,
  number,
  percent,
  sentence,
  signedPercent,
  stationName,
} from "../../core/format.js";
import { sum } from "../../core/numbers.js";
import { parameters } from "../../core/route.js";
import { dateAndClock, dayAndDate, days } from "../../core/time.js";
import { badge, card, page, stat, stats, table } from "../../ui/layout.js";
import { emptyState, notice } from "../../ui/states.js";
import { methodName } from "./methods.js";
import { promoteButton } from "./stored.js";

/** @typedef {(row: {station_id: string}) => string} Namer */

const ROWS = 10;

/** @param {string} identifier */
const inWords = (identifier) => capitalised(identifier.replaceAll("_", " "));

/** @param {Api["GeneratorReport"]} generator */
function generatorStat({ mmd_before: before, mmd_after: after }) {
  const change = signedPercent(before > 0 ? after / before - 1 : null);
  return stat("Gap between the years", change, `MMD² from ${number(before, 4)} to ${number(after, 4)}`);
}

/** @param {Api["TransportReport"]} transport */
function transportStat({ trimmed_mass, iterations }) {
  return stat(
    "Trimmed as abnormal",
    percent(trimmed_mass),
    `of the transport, after ${counted(iterations, "iteration")}`,
  );
}

/** @param {Api["Shift"]} shift @param {boolean} weekend */
function dayCard({ hours, dates }, weekend) {
  const rows = hours.filter((hour) => hour.weekend === weekend);
  if (rows.length === 0 || !dates) return null;
  const x = rows.map((row) => row.hour_of_day);
  const [before, after] = [rows.map((row) => row.source_mean), rows.map((row) => row.target_mean)];
  const title = weekend ? "A day at the weekend" : "A working day";
  const change =
    sum(before) > 0 && `${signedPercent(sum(after) / sum(before) - 1)} on the same dates of the earlier year`;
  const plot = chart(`${title}: the system’s departures by hour, in the source and the target`, 230, (colours) => ({
    data: [
      line("Source", x, before, { color: colours.muted, dash: "dot" }),
      line("Target", x, after, { color: colours.accent, width: 2.5 }),
    ],
    layout: { xaxis: { dtick: 6, ticksuffix: ":00", zeroline: false } },
  }));
  return card({ title, note: dotted("Departures an hour", change) }, plot);
}

/** @param {Api["StationShift"][]} stations @param {Namer} name */
function stationsCard(stations, name) {
  const [title, top] = ["Stations that changed most", stations.slice(0, ROWS)];
  const plot = rankingChart(title, top.map(name), ".2f", [
    { name: "Source", values: top.map((station) => station.source_mean), colour: (colours) => colours.calm },
    { name: "Target", values: top.map((station) => station.target_mean), colour: (colours) => colours.accent },
  ]);
  return top.length > 0 && card({ title, note: "Departures an hour" }, plot);
}

/** @param {Api["Shift"]} shift @param {Namer} name */
function openingsCard({ opened = [], closed = [] }, name) {
  const [title, stations] = ["Stations that opened or closed", [...opened, ...closed]];
  const listed = table(title, stations, ROWS, [
    ["Station", name],
    ["Change", (station) => (opened.includes(station) ? "Opened" : "Closed")],
    ["Departures an hour", (station) => number(station.source_mean + station.target_mean, 2), "figure"],
  ]);
  return (
    stations.length > 0 &&
    card({ title, note: `${number(opened.length)} opened and ${number(closed.length)} closed` }, listed)
  );
}

/** @param {Api["FeatureShift"][]} features */
function featuresCard(features) {
  const title = "Features that shifted most";
  const top = features
    .toSorted((a, b) => Math.abs(b.standardised_shift) - Math.abs(a.standardised_shift))
    .slice(0, ROWS);
  const [names, values] = [
    top.map(({ feature }) => inWords(feature)),
    top.map((feature) => feature.standardised_shift),
  ];
  const plot = rankingChart(title, names, ".2f", [
    { name: "Shift", values, colour: (colours) => values.map((shift) => (shift < 0 ? colours.empty : colours.full)) },
  ]);
  return top.length > 0 && card({ title, note: "Target less source, in standard deviations" }, plot);
}

/**
 * @template {{share: number}} Row
 * @param {string} title @param {string} note @param {Row[]} rows @param {(row: Row) => string} name
 */
function sharesCard(title, note, rows, name) {
  const top = rows.toSorted((a, b) => b.share - a.share).slice(0, ROWS);
  const values = top.map(({ share }) => share);
  const plot = rankingChart(title, top.map(name), ".1%", [
    { name: "Share", values, colour: (colours) => colours.arrivals },
  ]);
  return top.length > 0 && card({ title, note }, plot);
}

/** @param {Api["AdaptationReport"]} report */
function stagesCard({ stages, stage_loss }) {
  const title = "What each stage added";
  const [names, values] = [stages.map(({ stage }) => inWords(stage)), stages.map(({ loss }) => loss)];
  // The steps are small beside the loss itself, so bars from zero would hide them.
  const margin = (Math.max(...values) - Math.min(...values)) / 4 || 1e-3;
  const plot = chart(title, 200, ({ accent, ink }) => ({
    data: [
      {
        ...line("Loss", names.map(literal), values, { color: accent }, ".4f"),
        mode: "text+lines+markers",
        marker: { size: 9 },
        texttemplate: "%{y:.4f}",
        textposition: "top center",
        textfont: { color: ink },
      },
    ],
    layout: {
      xaxis: { type: "category", range: [-0.5, names.length - 0.5] },
      yaxis: { visible: false, range: [Math.min(...values) - margin, Math.max(...values) + 1.5 * margin] },
    },
  }));
  return stages.length > 0 && card({ title, note: `${sentence(stage_loss)} Lower is better.` }, plot);
}

/** @param {Api["Model"]} model @param {Api["AdaptationReport"]} report @param {Namer} name */
function describe({ source, target }, report, name) {
  const { rows, shift, generator, transport } = report;
  return [
    stats(
      stat("Target rows", number(rows.labelled), days(target)),
      source && stat("Source rows", number(rows.source), days(source)),
      generator && generatorStat(generator),
      transport && transportStat(transport),
    ),
    !shift && notice("info", "This model had no earlier year to adapt from, so there is no shift to show."),
    shift && !shift.dates && notice("info", "This report has no like dates of both years to compare."),
    shift && h("div.columns", dayCard(shift, false), dayCard(shift, true)),
    shift && openingsCard(shift, name),
    shift && h("div.columns", shift.dates && stationsCard(shift.stations, name), featuresCard(shift.features)),
    transport &&
      h(
        "div.columns",
        sharesCard(
          "Days trimmed most",
          "Each day’s share of what its year had no match for",
          transport.trimmed_days,
          (day) => dayAndDate(day.date),
        ),
        sharesCard(
          "Stations trimmed most",
          "Each station’s share of the trimmed mass",
          transport.trimmed_stations,
          name,
        ),
      ),
    stagesCard(report),
  ];
}

/** @param {import("../../main.js").Context} context */
export async function reportView(context) {
  const { api } = context;
  /** @type {[Api["Model"][], Api["Station"][]]} */
  const [models, stations] = await Promise.all([api.list("models"), api.list("stations", { all: true })]);
  const model = models.find(({ id }) => String(id) === parameters().get("model"));
  if (!model) {
    const advice = emptyState(
      "This model is not stored",
      "It may have been deleted. Go back to the models to choose another.",
    );
    return page({ title: "No such model", parent: "models" }, h("section.card", advice));
  }
  const report = await api.get(`models/${model.id}/report`);
  const names = new Map(
    stations.flatMap((station) => [station.station_id, ...station.aliases].map((id) => [id, stationName(station)])),
  );
  const { method, preset, seed } = model.settings;
  const fitted = `fitted ${dateAndClock(model.created_at)} by ${model.created_by}`;
  return page(
    {
      title: `Model ${model.id}`,
      note: dotted(methodName(method), `${preset} preset`, `seed ${seed}`, fitted),
      tools: model.champion ? badge("Champion", "good") : promoteButton(context, model),
      parent: "models",
    },
    model.prior
      ? notice("info", "This model is a prior. Nothing was fitted: it learns from the feed until it can be adapted.")
      : describe(model, report, ({ station_id }) => names.get(station_id) ?? station_id),
  );
}
