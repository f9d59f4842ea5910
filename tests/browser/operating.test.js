// Keys, refusals and second thoughts, on a server without workers, where a job waits for as long as a test needs.

import assert from "node:assert/strict";
import { test } from "node:test";

import { file, go, press, region, see, stage, title } from "./support/browser.js";
import { trips } from "./support/town.js";

const { server, open } = stage(async (server) => {
  await server.start("serve", "--role", "api");
  await server.system("town", [["trips", trips(2025).text]]);
});

test("a shared link opens after a wrong key and a right one, and signing out forgets the key", async (t) => {
  const page = await open(t, "system=town&view=station&station=B", { key: "wrong é", expected: /status of 401/ });
  await see(page.getByRole("alert"), "This key is not valid");
  await page.getByLabel("API key").fill(server.key);
  await page.getByLabel("Stay signed in").check();
  await press(page, "Sign in");
  await title(page, "=1+1");
  await see(page, "No model yet");
  await press(page, "Sign out");
  await page.reload();
  await title(page, "Sign in");
});

test("links to what is not there say so", async (t) => {
  const page = await open(t, "system=nowhere");
  await see(page, "There is no system “nowhere”");
  await go(page, "system=town&view=station&station=Z");
  await title(page, "No such station");
  await go(page, "system=town&view=report&model=7");
  await title(page, "No such model");
});

test("a view that cannot load offers to try again", async (t) => {
  const page = await open(t, "system=town&view=stations", { expected: /ERR_INTERNET_DISCONNECTED/ });
  await title(page, "Stations");
  await page.context().setOffline(true);
  await page.getByRole("link", { name: "Models" }).click();
  await see(page.getByRole("alert"), "The server cannot be reached");
  await page.context().setOffline(false);
  await press(page, "Try again");
  await title(page, "Models");
});

test("an adaptation outlives a reload, and can be cancelled", async (t) => {
  const page = await open(t, "system=town&view=models");
  await press(page, "Fit the first model");
  await page.getByRole("progressbar").waitFor();
  await page.reload();
  await see(page, "Waiting for a worker");
  await press(page, "Cancel");
  await see(page, "was cancelled. It stored nothing.");
  assert.equal((await server.call("GET", "jobs?system=town")).items[0].state, "cancelled");
});

test("the schedule is saved", async (t) => {
  const page = await open(t, "system=town&view=models");
  await page.getByLabel("Schedule").selectOption("When recommended");
  await see(page, "Schedule saved");
  assert.equal((await server.call("GET", "systems/town")).schedule, "when-recommended");
});

test("a refusal brings up the option that it asks for, and an import can be undone", async (t) => {
  await server.system("sparse", []);
  const page = await open(t, "system=sparse&view=data", { expected: /status of 422/ });
  const rows = ["station_id,hour,departures", "A,03/04/2025 08:00,4", "B,03/04/2025 09:00,2", "A,03/04/2025 17:00,1"];
  await page.getByLabel("Drop files here").setInputFiles(file("x.csv", rows.join("\n")));
  await press(page, "Import");
  await page.getByLabel("Date format").fill("dmy");
  await press(page, "Import");
  await page.getByLabel("Station-hours that the file leaves out").selectOption("Had no trips");
  await press(page, "Import");
  await page.getByRole("img", { name: "Apr 2025: data on 1 of 30 days, 7 departures" }).waitFor();

  await region(page, "Imports").getByText("x.csv").click();
  await press(page, "Undo this import");
  await press(page, "Undo import");
  await see(page, "No day has counts yet");
});

test("dropped files are told apart by their headers", async (t) => {
  const page = await open(t, "system=town&view=data");
  const headers = {
    trips: "started_at,start_station_id,start_lat",
    records: "station_id,hour,departures",
    weather: "hour,temperature_c",
    calendar: "date,kind,name",
    stations: "station_id,name,lat,lon",
    gbfs: '{\n"last_updated": 1}',
  };
  await title(page, "Data");
  const dataTransfer = await page.evaluateHandle((texts) => {
    const transfer = new DataTransfer();
    texts.forEach((text, index) => transfer.items.add(new File([text], `file-${index}`)));
    return transfer;
  }, Object.values(headers));
  await page.dispatchEvent("body", "drop", { dataTransfer });
  await page.getByLabel("Kind of file-5").waitFor();
  const kinds = await page.getByLabel("Kind of").evaluateAll((selects) => selects.map((select) => select.value));
  assert.deepEqual(kinds, Object.keys(headers));
});

test("stations are merged, and parted again", async (t) => {
  const page = await open(t, "system=town&view=data");
  const stations = async () => (await server.call("GET", "systems/town/stations")).items.length;
  await page.getByText("Merge two stations").click();
  await page.getByLabel("Station id", { exact: true }).fill("A");
  await page.getByLabel("Into station id").fill("B");
  await press(page, "Merge");
  await page.getByRole("button", { name: /^Part / }).click();
  assert.equal(await stations(), 4);
  await press(page, "Part them");
  await see(page, "No stations are merged");
  assert.equal(await stations(), 5);
});
