// A system that has a history of stock, and no trips.

import assert from "node:assert/strict";
import { test } from "node:test";

import { file, follow, go, press, region, see, stage } from "./support/browser.js";
import { STATIONS, status } from "./support/town.js";

const { server, open } = stage((server) => server.start("serve"));

test("a history of stock is enough to adapt, and to send the van", async (t) => {
  await server.system("town", []);
  const page = await open(t, "system=town&view=data");
  await page.getByLabel("Drop files here").setInputFiles([file("polls.csv", status())]);
  await press(page, "Import");
  await see(region(page, "Imports"), "History of stock");
  await follow(page, "Overview");
  await follow(page, "Fit a model");
  await press(page, "Fit the first model");
  await see(page, "Model 1 serves the forecasts");
  await go(page, "system=town");
  await see(page, "trips are inferred from the feed");
  assert.equal(await region(page, "Where to send the van").getByRole("listitem").count(), STATIONS.length);
  for (const view of ["stations", "station&station=E", "report&model=1", "data"]) {
    await go(page, `system=town&view=${view}`);
    assert.equal(await page.getByText("This could not be loaded").count(), 0, view);
  }
});

test("a first poll gives a prior, which says what it is", async (t) => {
  const firstPoll = status()
    .split("\n")
    .slice(0, STATIONS.length + 1)
    .join("\n");
  await server.system("new", [["status", firstPoll]], { adapted: true });
  const page = await open(t, "system=new");
  await see(page, "The model is a prior");
  await see(page, "Where to send the van");
  const [{ id }] = (await server.call("GET", "systems/new/models")).items;
  await go(page, `system=new&view=report&model=${id}`);
  await see(page, "Nothing was fitted");
});
