// Headless Chromium, and what the tests do with its pages.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, before } from "node:test";

import axe from "axe-core";
import { chromium } from "playwright-core";

import { Server } from "./server.js";

export const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true };

/** Without WebGL, which the dashboard must not need. */
export function launch() {
  const paths = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = paths.find((path) => existsSync(path)) ?? assert.fail("chromium is not on PATH");
  return chromium.launch({ executablePath, args: ["--disable-3d-apis"] });
}

/** A server and a browser for the tests of one file. `prepare` starts the server, and fills it. */
export function stage(prepare) {
  const server = new Server();
  let browser;
  before(async () => {
    await prepare(server);
    browser = await launch();
  });
  after(() => Promise.all([browser?.close(), server.stop()]));

  /**
   * Opens the dashboard at a fragment. The test fails on any console error, and on any request to another host,
   * unless it matches `expected`. The browser's zone is far from every system's.
   */
  async function open(t, fragment, { key = server.key, expected, ...options } = {}) {
    const context = await browser.newContext({
      viewport: { width: 1280, height: 900 },
      timezoneId: "Asia/Tokyo",
      ...options,
    });
    context.setDefaultTimeout(60_000);
    const [page, faults] = [await context.newPage(), []];
    page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on(
      "request",
      (request) => new URL(request.url()).origin === server.url || faults.push(`asked for ${request.url()}`),
    );
    t.after(async () => {
      await context.close();
      const unexpected = faults.filter((fault) => !expected?.test(fault));
      assert.deepEqual(unexpected, []);
    });
    await page.goto(`${server.url}/#${key ? `key=${key}&` : ""}${fragment}`);
    return page;
  }
  return { server, open };
}

export const region = (page, name) => page.getByRole("region", { name, exact: true });
export const press = (scope, name) => scope.getByRole("button", { name, exact: true }).click();
export const follow = (scope, name) => scope.getByRole("link", { name, exact: true }).click();
export const see = (scope, text) => scope.getByText(text).first().waitFor();
export const title = (page, name) => page.getByRole("heading", { level: 1, name, exact: true }).waitFor();

/** Waits until every part has loaded and every chart is drawn. */
export async function settled(page) {
  await page.waitForFunction(
    () => document.querySelector("h1") && !document.querySelector(".loading, [aria-busy], .plot:empty"),
  );
  await page.evaluate(() => new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn))));
}

/** Shows another view, as a pasted link would. */
export async function go(page, fragment) {
  const change = (fragment) =>
    new Promise((changed) => {
      addEventListener("hashchange", () => changed(), { once: true });
      location.hash = fragment;
    });
  await page.evaluate(change, fragment);
  await settled(page);
}

/** The last trace of each name in a chart. */
export async function traces(chart) {
  await chart.locator(".main-svg").first().waitFor();
  return chart
    .locator(".plot")
    .evaluate((plot) => Object.fromEntries(plot.data.map(({ name, x, y }) => [name, { x, y }])));
}

export async function accessibilityFaults(page) {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => window.axe.run({ runOnly: ["wcag2a", "wcag2aa", "wcag21aa"] }));
  return violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`);
}

export const file = (name, text) => ({ name, mimeType: "text/csv", buffer: Buffer.from(text) });
