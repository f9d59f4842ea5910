// The map with tiles from a local server, and systems that have little to put on it.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, test } from "node:test";

import { PHONE, go, region, see, settled, stage, title } from "./support/browser.js";
import { eventually } from "./support/server.js";
import { bareRecords, trips } from "./support/town.js";

const RED_TILE =
  '<svg xmlns="http://www.w3.org/2000/svg" width="256" height="256"><path d="M0 0h256v256H0z" fill="red"/></svg>';
const TILE_REQUESTS = /^asked for http:\/\/127\.0\.0\.1:\d+\/\d+\/\d+\/\d+\.svg$/;

/** As zoom, x and y. */
const asked = [];
const tiles = createServer((request, response) => {
  asked.push(request.url.match(/\d+/g).map(Number));
  response.writeHead(200, { "content-type": "image/svg+xml" }).end(RED_TILE);
});
after(() => tiles.close());

const { open } = stage(async (server) => {
  await once(tiles.listen(0, "127.0.0.1"), "listening");
  const template = `http://127.0.0.1:${tiles.address().port}/{z}/{x}/{y}.svg`;
  await server.start("serve", "--tiles", template, "--tiles-credit", "© <i>Test</i>");
  await server.system("town", [["trips", trips(2025).text]], { adapted: true });
  await server.system("bare", [["records", bareRecords(2025)]], { adapted: true });
  const onePosition = "station_id,lat,lon\nA,40.72,-74.04";
  await server.system(
    "lone",
    [
      ["records", bareRecords(2025)],
      ["stations", onePosition],
    ],
    { adapted: true },
  );
});

test("tiles come from the configured source, for the town's place and the map's zoom", async (t) => {
  const page = await open(t, "system=town", { expected: TILE_REQUESTS });
  await see(page, "© <i>Test</i>");
  const [zoom] = await eventually("a tile", () => asked[0]);
  // The tile that holds 40.72° N, 74.04° W, from its number at zoom 19.
  const [x, y] = [154_315, 197_108].map((number) => number >> (19 - zoom));
  await eventually("the town's tile", () => asked.some((tile) => String(tile) === String([zoom, x, y])));
  await page.getByRole("button", { name: "Zoom in" }).click();
  await eventually("a closer tile", () => asked.some(([closer]) => closer === zoom + 1));
});

test("a station is dragged along with the map, and opened by a click, though no tile loads", async (t) => {
  const page = await open(t, "view=systems", { expected: /\.svg$|ERR_FAILED/ });
  await page.route(/\/\d+\.svg$/, (route) => route.abort());
  await go(page, "system=lone");
  await see(page, "Not shown: 4 stations without a position.");
  const { x, y, width, height } = await page.getByRole("application").boundingBox();
  await page.mouse.move(x + width / 2, y + height / 2);
  await see(page.locator(".map-tip"), "departures");
  await page.mouse.down();
  await page.mouse.move(x + 100, y + 100, { steps: 4 });
  await page.mouse.up();
  await settled(page);
  await page.mouse.click(x + 100, y + 100);
  await title(page, "A");
});

test("a first tap shows a station's figures, and a second opens it", async (t) => {
  const page = await open(t, "system=lone", { ...PHONE, expected: TILE_REQUESTS });
  await settled(page);
  await page.getByRole("application").tap();
  await see(page.locator(".map-tip"), "departures");
  await page.getByRole("application").tap();
  await title(page, "A");
});

test("a system with departures only, and no positions, still has its views", async (t) => {
  const page = await open(t, "system=bare");
  await see(page, "No station has a position");
  await see(page, "This system counts departures only");
  await region(page, "Busiest stations").getByRole("link").first().click();
  await region(page, "Forecast").waitFor();
  await settled(page);
  assert.equal(await region(page, "Forecast").locator(".plot").count(), 1);
  assert.equal(await page.getByRole("alert").count(), 0);
  await go(page, "system=bare&view=report&model=2");
  await see(page, "no earlier year to adapt from");
});
