// Shows the view that the address names.

import { Client, Refusal } from "./core/client.js";
import { byId, fill } from "./core/dom.js";
import { amend, parameters } from "./core/route.js";
import { forgetKey, storedKey, takeKeyFromAddress } from "./core/session.js";
import { restoreTheme } from "./core/theme.js";
import { topBar } from "./ui/bar.js";
import { failure, isAbort, loading } from "./ui/states.js";
import { dataView } from "./views/data/index.js";
import { compareView } from "./views/models/compare.js";
import { modelsView } from "./views/models/index.js";
import { reportView } from "./views/models/report.js";
import { outlookView } from "./views/outlook.js";
import { overview } from "./views/overview/index.js";
import { signInView } from "./views/sign-in.js";
import { stationsView } from "./views/stations/list.js";
import { stationView } from "./views/stations/station.js";
import { systemsView } from "./views/systems.js";

/**
 * What a view of one system is given.
 * @typedef {object} Context
 * @property {Client} api
 * @property {Api["System"]} system
 * @property {boolean} isOperator
 * @property {AbortSignal} signal aborted when the view is left
 * @property {() => Promise<void>} refresh draws the view again from fresh data
 */

/** @type {Map<string, {tab: string, render: (context: Context) => Promise<Node>}>} */
const VIEWS = new Map([
  ["overview", { tab: "overview", render: overview }],
  ["stations", { tab: "stations", render: stationsView }],
  ["station", { tab: "stations", render: stationView }],
  ["outlook", { tab: "outlook", render: outlookView }],
  ["models", { tab: "models", render: modelsView }],
  ["report", { tab: "models", render: reportView }],
  ["compare", { tab: "models", render: compareView }],
  ["data", { tab: "data", render: dataView }],
]);

const RETRY_MS = 30_000;

const [bar, main] = [byId("bar"), byId("view")];
let visit = new AbortController();

/** @param {string} key @param {AbortSignal} signal */
async function signedIn(key, signal) {
  const [api, asked] = [new Client(key, signal), parameters()];
  /** @type {[Api["Rights"], Api["System"][]]} */
  const [me, systems] = await Promise.all([api.get("/me"), api.list("/systems")]);
  const slug = asked.get("system") ?? (systems.length === 1 ? systems[0].slug : null);
  const system = systems.find((system) => system.slug === slug);
  const view = VIEWS.get(asked.get("view") ?? "") ?? (asked.get("view") === "systems" ? null : VIEWS.get("overview"));
  if (system) amend({ system: system.slug });
  fill(bar, topBar({ me, system, tab: view?.tab, signOut }));
  if (!system || !view) return systemsView(api, me, systems, system ? null : slug);
  return view.render({
    api: api.within(system.slug),
    system,
    isOperator: me.role === "operator",
    signal,
    refresh,
  });
}

/** @param {string} [reason] */
function signOut(reason) {
  visit.abort();
  forgetKey();
  fill(bar);
  present(signInView(navigate, reason));
}

/** @param {Node} content */
function present(content) {
  fill(main, content);
  document.title = [main.querySelector("h1")?.textContent, "dockcast"].filter(Boolean).join(" · ");
  main.querySelector("input[autofocus]")?.closest("input")?.focus();
}

async function refresh() {
  const key = storedKey();
  if (!key) return signOut();
  visit.abort();
  const { signal } = (visit = new AbortController());
  try {
    const content = await signedIn(key, signal);
    if (signal.aborted) return;
    const focused = main.contains(document.activeElement) ? document.activeElement : null;
    present(content);
    if (focused) (document.getElementById(focused.id) ?? main).focus({ preventScroll: true });
  } catch (error) {
    if (signal.aborted || isAbort(error)) return;
    if (error instanceof Refusal && error.status === 401) return signOut("This key is not valid. Enter another.");
    present(failure(error, navigate));
    // A screen that nobody attends must outlast a restart of the server.
    setTimeout(() => signal.aborted || refresh(), RETRY_MS);
  }
}

function navigate() {
  takeKeyFromAddress();
  fill(main, loading());
  scrollTo(0, 0);
  return refresh();
}

addEventListener("hashchange", () => {
  main.focus();
  void navigate();
});
restoreTheme();
void navigate();
