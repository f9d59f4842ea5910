// An operator's way from an empty server to a forecast and a rollback, all in the browser.

import assert from "node:assert/strict";
import { test } from "node:test";

import { file, follow, press, region, see, settled, stage, title, traces } from "./support/browser.js";
import { trips } from "./support/town.js";

const { server, open } = stage((server) => server.start("serve"));
const champion = async () => (await server.call("GET", "systems/river-town")).champion;

test("from upload through adaptation to a forecast and a rollback", async (t) => {
  const page = await open(t, "", { key: null });
  const [lastYear, thisYear] = [trips(2024), trips(2025)];

  await t.test("sign in and create a system", async () => {
    await page.getByLabel("API key").fill(server.key);
    await page.keyboard.press("Enter");
    await page.getByLabel("Name").fill("River Town");
    await page.getByLabel("Time zone").fill("America/New_York");
    await press(page, "Create system");
    await title(page, "Data");
    await follow(page, "Overview");
    await follow(page, "Import data");
  });

  await t.test("a dry run stores nothing", async () => {
    await page
      .getByLabel("Drop files here")
      .setInputFiles([file("2024.csv", lastYear.text), file("2025.csv", thisYear.text)]);
    await press(page, "Dry run");
    await page.getByText("this is what would be stored").nth(1).waitFor();
    assert.equal((await server.call("GET", "systems/river-town")).data, null);
  });

  await t.test("an import is reported, and fills the calendar", async () => {
    await press(page, "Import");
    const total = thisYear.count.toLocaleString("en");
    await page.getByRole("img", { name: `Apr 2025: data on 21 of 30 days, ${total} departures` }).waitFor();
    await see(region(page, "Add data"), total);
    await see(region(page, "Imports"), "2024.csv");
  });

  await t.test("the first model becomes the champion", async () => {
    await follow(page, "fit the first model");
    await press(page, "Fit the first model");
    await see(page, "Model 1 serves the forecasts: Gen-ROTDA");
  });

  await t.test("its report keeps stations' names as text", async () => {
    await follow(page, "Read its report");
    const moved = region(page, "Stations that changed most");
    await moved.locator(".ytick").first().waitFor();
    const labels = await moved.locator(".ytick").allTextContents();
    assert.deepEqual(labels.toSorted(), ["<b>x</b>", "=1+1", "Café Square", "Harbour & Main", "Mill Lane"]);
  });

  await t.test("a station's chart shows the API's forecast, in the system's time", async () => {
    await follow(page, "Stations");
    await page.getByRole("searchbox").fill("cafe");
    await page.keyboard.press("Enter");
    await title(page, "Café Square");
    const { hours } = await server.call("GET", `systems/river-town/stations/${encodeURIComponent("C/1 #?")}/forecast`);
    for (const flow of ["departures", "arrivals"]) {
      const drawn = await traces(page.getByRole("img", { name: `Hourly ${flow}` }));
      assert.equal(drawn.Forecast.x[0], "2025-04-22T00:00");
      assert.deepEqual(
        drawn.Forecast.y,
        hours.map((hour) => hour[flow].mean),
      );
      assert.deepEqual(
        drawn["80% range"].y,
        hours.map((hour) => hour[flow].quantiles.p90),
      );
      assert.equal(drawn.Counted.x.at(-1), "2025-04-21T23:00");
    }
    await see(page, "No feed has reported its stock");
  });

  await t.test("the overview does without stock, and keeps names as text", async () => {
    await follow(page, "Overview");
    await see(region(page, "Busiest stations"), "<b>x</b>");
    await settled(page);
    assert.equal(await page.getByRole("radio", { name: "Risk" }).count(), 0);
    assert.equal(await page.locator("main b").count(), 0);
  });

  await t.test("methods are compared", async () => {
    await follow(page, "Models");
    await follow(page, "Compare methods");
    for (const method of ["Source only", "Gen-ROTDA"]) await page.getByLabel(method).uncheck();
    await press(page, "Run comparison");
    await see(page, "Tested on 15 Apr – 21 Apr 2025");
    const methods = await page.locator("tbody td:first-child").allTextContents();
    assert.deepEqual(methods.toSorted(), ["Anchor only", "Fine-tune", "Hour-of-week average", "Seasonal naive"]);
  });

  await t.test("a second model is promoted, and rolled back", async () => {
    await follow(page.getByRole("navigation"), "Models");
    // So short a target leaves no hours for a contest, so the model waits to be promoted by hand.
    await page.getByText("Dates and seed").click();
    const target = page.getByRole("group", { name: "Target" });
    await target.getByLabel("First day").fill("2025-04-20");
    await target.getByLabel("Last day").fill("2025-04-21");
    await press(page, "Re-adapt now");
    await press(page, "Promote model 2");
    await press(page.getByRole("dialog"), "Promote");
    await see(page, "Model 2 serves the forecasts: Gen-ROTDA, adapted to 20 Apr – 21 Apr 2025");
    assert.equal(await champion(), 2);

    await press(page, "Roll back");
    await press(page.getByRole("dialog", { name: "Roll back to model 1?" }), "Roll back");
    await see(page, "Model 1 serves the forecasts");
    assert.equal(await champion(), 1);
    assert.equal(await page.getByRole("button", { name: "Roll back" }).count(), 0);
  });
});
