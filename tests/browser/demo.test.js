// Every view of the demo city, for each kind of visitor.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";

import { PHONE, accessibilityFaults, go, press, region, see, settled, stage, title } from "./support/browser.js";

/** Each view, and how many charts it draws. */
const VIEWS = {
  overview: 1,
  stations: 0,
  "station&station=S001": 4,
  outlook: 1,
  models: 1,
  "report&model=2": 7,
  compare: 1,
  data: 0,
  systems: 0,
};
const OPERATOR_CONTROLS = /Re-adapt now|Promote |Roll back|Run comparison|Drop files|Merge two|Create system|Undo this/;

let printed;
const { server, open } = stage(async (server) => (printed = await server.startDemo(16)));

async function everyView(page, check) {
  await settled(page);
  for (const [view, charts] of Object.entries(VIEWS)) {
    await go(page, `system=demo&view=${view}`);
    assert.equal(await page.locator(".plot").count(), charts, view);
    assert.equal(await page.getByRole("alert").count(), 0, view);
    await check(view);
  }
}

test("the printed address opens signed in, and the key leaves it", async (t) => {
  const page = await open(t, printed, { key: null });
  await title(page, "Simulated city (not real data)");
  assert.equal(page.url(), `${server.url}/#system=demo`);
  await page.reload();
  await region(page, "Where to send the van").waitFor();
});

for (const [name, options] of Object.entries({
  "a desktop": {},
  "a phone in the dark": { ...PHONE, colorScheme: "dark" },
})) {
  test(`every view fits ${name}, and passes the accessibility rules`, async (t) => {
    const page = await open(t, "system=demo", options);
    await everyView(page, async (view) => {
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), page.viewportSize().width, view);
      assert.deepEqual(await accessibilityFaults(page), [], view);
    });
  });
}

test("a reader sees every view, and no operator's control", async (t) => {
  const { secret } = await server.call("POST", "keys", { name: "dispatcher", role: "reader", system: "demo" });
  const page = await open(t, "system=demo", { key: secret });
  await everyView(page, async (view) => {
    assert.doesNotMatch(await page.locator("main").textContent(), OPERATOR_CONTROLS, view);
    assert.equal(await page.locator("main :is(select:not(.filter), .primary, .actions)").count(), 0, view);
  });
});

test("the slider ranks the stations as the API does, and the address keeps its place", async (t) => {
  const page = await open(t, "system=demo");
  await page.getByRole("slider").press("End");
  const list = region(page, "Where to send the van");
  await see(list, "The next 24 hours");
  const { items } = await server.call("GET", "systems/demo/stock?hours=24");
  const names = await list.locator("strong").allTextContents();
  assert.ok(names.length > 0);
  assert.deepEqual(
    names,
    items.slice(0, names.length).map(({ name }) => name),
  );

  await page.getByRole("radio", { name: "Arrivals" }).check();
  await page.getByRole("slider").fill("3");
  const shown = await region(page, "Busiest stations").textContent();
  await page.reload();
  assert.equal(await region(page, "Busiest stations").textContent(), shown);
  assert.equal(await page.getByRole("slider").inputValue(), "3");
});

test("the map is worked by keyboard", async (t) => {
  const page = await open(t, "system=demo&layer=departures");
  await settled(page);
  const map = page.getByRole("application");
  await map.press("n");
  const name = await page.locator(".map-tip strong").textContent();
  await see(region(page, "Busiest stations"), name);
  await map.press("Enter");
  await title(page, name);
});

test("the forecasts download as CSV", async (t) => {
  const page = await open(t, "system=demo");
  const [download] = await Promise.all([page.waitForEvent("download"), press(page, "Download the forecasts as CSV")]);
  const lines = (await readFile(await download.path(), "utf8")).trim().split("\n");
  assert.equal(lines.length, 1 + 16 * 24);
});

test("a change of theme redraws the charts", async (t) => {
  const page = await open(t, "system=demo");
  await settled(page);
  await press(page, "Switch between light and dark");
  await settled(page);
  const paper = await page.locator(".plot").evaluate((plot) => plot.layout.paper_bgcolor);
  assert.notEqual(paper, "rgb(255, 255, 255)");
  assert.equal(paper, await region(page, "Map").evaluate((card) => getComputedStyle(card).backgroundColor));
});

test("the outlook of a district is the API's, beside the year before, and the address keeps it", async (t) => {
  const page = await open(t, "system=demo&view=outlook");
  await page.getByLabel("Stations to add up").selectOption({ label: "District North" });
  await page.reload();
  await settled(page);
  const { months } = await server.call("GET", "systems/demo/outlook?district=North");
  const { items } = await server.call("GET", "systems/demo/months?district=North");
  const traces = await page.locator(".plot").evaluate((plot) => plot.data.map(({ name, y }) => [name, y]));
  const drawn = Object.fromEntries(traces);
  assert.deepEqual(
    drawn.Outlook,
    months.map(({ departures }) => departures.mean),
  );
  const [year, month] = months[3].month.split("-");
  assert.equal(drawn["A year before"][3], items.find((past) => past.month === `${year - 1}-${month}`).departures);
  await see(page.getByRole("group", { name: "Outlook by month" }), months[11].departures.mean.toLocaleString("en"));
});
