// Prints how long the dashboard takes over a simulated city of New York's size.

import { go, launch, settled } from "./support/browser.js";
import { Server } from "./support/server.js";

const STATIONS = 2200;
const STEPS = 24;

/** Runs in the page: one step of input a frame, without a round trip to this script. */
async function repeat([id, steps]) {
  const element = document.getElementById(id);
  for (let step = 0; step < steps; step++) {
    if (id === "map") {
      element.dispatchEvent(new KeyboardEvent("keydown", { key: step % 2 ? "ArrowLeft" : "ArrowRight" }));
    } else {
      element.value = id === "hour" ? step : "oak st 12".slice(0, 1 + (step % 9));
      element.dispatchEvent(new Event("input"));
    }
    await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
  }
}

const [server, browser, results] = [new Server(), await launch(), {}];
try {
  const fragment = await server.startDemo(STATIONS);
  const page = await browser.newPage({ viewport: { width: 1360, height: 860 } });
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable", { timeDomain: "threadTicks" });
  const clocks = async () => {
    const { metrics } = await session.send("Performance.getMetrics");
    return [performance.now(), 1000 * metrics.find(({ name }) => name === "TaskDuration").value];
  };
  const time = async (name, work, steps = 1) => {
    const before = await clocks();
    await work();
    const [wall, cpu] = (await clocks()).map((now, clock) => Math.round((now - before[clock]) / steps));
    results[name] = { "wall ms": wall, "main thread's CPU ms": cpu };
  };
  const timeSteps = (name, id) => time(name, () => page.evaluate(repeat, [id, STEPS]), STEPS);

  await time("first visit, until the map", async () => {
    await page.goto(`${server.url}/#${fragment}&layer=departures`);
    await page.locator("canvas[width]").waitFor();
  });
  await time("from there until the chart", () => settled(page));
  await timeSteps("a step of panning", "map");
  await timeSteps("a step of the hour slider", "hour");
  await time("the list of stations", () => go(page, "system=demo&view=stations"));
  await timeSteps("a letter in the search", "search");
  await time("a station, with its four charts", () => go(page, "system=demo&view=station&station=S100"));
  console.table(results);
} finally {
  await Promise.all([browser.close(), server.stop()]);
}
