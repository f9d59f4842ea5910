// Imports, adapts and forecasts through the generated TypeScript client.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";

import createClient from "openapi-fetch";

import type { paths } from "./generated/dockcast.js";

const [baseUrl, key, trips] = process.argv.slice(2);
const client = createClient<paths>({ baseUrl, headers: { Authorization: `Bearer ${key}` } });
const path = { system: "typescript" };

function answer<T>({ data, error }: { data?: T; error?: unknown }): T {
  assert(data !== undefined, JSON.stringify(error));
  return data;
}

answer(await client.PUT("/v1/systems/{system}", { params: { path }, body: { timezone: "America/New_York" } }));

const early = await client.GET("/v1/systems/{system}/forecasts", { params: { path } });
assert.equal(early.error?.status, 409);

const imported = await client.POST("/v1/systems/{system}/trips", {
  params: { path, query: { label: "trips.csv" } },
  headers: { "Content-Type": "application/octet-stream" },
  body: readFileSync(trips, "utf8"),
  bodySerializer: (file) => file,
});
assert.equal(answer(imported).report.departures, 14 * 24 * 3);

let job = answer(await client.POST("/v1/systems/{system}/adaptations", { params: { path }, body: { seed: 1 } }));
while (job.state === "queued" || job.state === "running") {
  await setTimeout(100);
  job = answer(await client.GET("/v1/jobs/{id}", { params: { path: { id: job.id } } }));
}
assert(job.result && "model" in job.result, JSON.stringify(job));

const page = answer(await client.GET("/v1/systems/{system}/forecasts", { params: { path, query: { hours: 6 } } }));
assert(typeof page !== "string");
assert.equal(page.model, job.result.model);
assert.equal(page.items.length, 3);
for (const station of page.items) {
  assert.equal(station.hours.length, 6);
  assert(station.hours.every((hour) => Math.abs(hour.departures.mean - 1) < 0.5));
}
console.log("The TypeScript client imported, adapted and forecast.");
