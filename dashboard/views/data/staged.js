// One file on its way in.

import { fill, h } from "../../core/dom.js";
import { bytes, percent } from "../../core/format.js";
import { field, iconButton, select } from "../../ui/controls.js";
import { notice, problem } from "../../ui/states.js";
import { KINDS } from "./kinds.js";
import { importReport } from "./report.js";

const COLUMNS = [
  "start_time",
  "end_time",
  "start_station_id",
  "start_station_name",
  "end_station_id",
  "end_station_name",
];
const ABSENT = { "": "Choose…", zero: "Had no trips", unknown: "Were not counted" };
const ABSENT_STOCK = { "": "Choose…", unchanged: "Kept their stock", unknown: "Were not seen" };
const DATE_HINT = "dmy for day first, mdy for month first, or a pattern such as %d/%m/%Y %H:%M";

/**
 * What a refusal can ask for, by its name in the API.
 * @type {{name: string, kinds: string[], make: (name: string) => HTMLElement}[]}
 */
const OPTIONS = [
  {
    name: "absent",
    kinds: ["records"],
    make: (name) => field("Station-hours that the file leaves out", select(ABSENT, "", { name })),
  },
  {
    name: "absent",
    kinds: ["status"],
    make: (name) => field("Stations that a poll leaves out", select(ABSENT_STOCK, "", { name })),
  },
  {
    name: "date_format",
    kinds: ["trips", "records", "status"],
    make: (name) => field("Date format", h("input", { name }), DATE_HINT),
  },
  ...COLUMNS.map((name) => ({
    name,
    kinds: ["trips"],
    make: () => field(`Column for ${name.replaceAll("_", " ")}`, h("input", { name })),
  })),
];

export class StagedFile {
  isStored = false;
  #file;
  #kind;
  #options = h("form.fields", { onsubmit: (/** @type {Event} */ event) => event.preventDefault() });
  #outcome = h("div.stack", { "aria-live": "polite" });

  /** @param {File} file @param {import("./kinds.js").Kind} kind @param {() => void} onRemove */
  constructor(file, kind, onRemove) {
    this.#file = file;
    this.#kind = select(KINDS, kind, { "aria-label": `Kind of ${file.name}` });
    this.#kind.onchange = () => [this.#options, this.#outcome].forEach((part) => fill(part));
    const title = h("div.grow", h("strong", file.name), " ", h("span.muted", bytes(file.size)));
    const remove = iconButton("close", `Take ${file.name} off the list`, onRemove);
    this.element = h("li.stack", h("div.row", title, h("div.row", this.#kind, remove)), this.#outcome, this.#options);
  }

  /** @param {import("../../core/client.js").Client} api @param {boolean} isDryRun */
  async send(api, isDryRun) {
    const kind = this.#kind.value;
    if (kind === "gbfs" && isDryRun)
      return fill(this.#outcome, notice("info", "A GBFS document has no dry run. Nothing was sent."));
    const options = [...new FormData(this.#options)]
      .filter(([, value]) => value)
      .map(([name, value]) => [name, String(value)]);
    const label = this.#file.name.replace(/\p{Cc}/gu, " ").slice(0, 200);
    const query = kind === "gbfs" ? {} : { ...Object.fromEntries(options), dry_run: isDryRun, label };
    this.#kind.disabled = true;
    try {
      const answer = await api.upload(kind, query, this.#file, this.#showProgress());
      this.isStored = !isDryRun;
      const verdict = isDryRun ? notice("info", "Dry run: this is what would be stored.") : notice("good", "Imported.");
      fill(this.#outcome, verdict, importReport(kind === "gbfs" ? answer : answer.report));
    } catch (error) {
      fill(this.#outcome, problem(error));
      this.#offer(String(error));
    }
    this.#kind.disabled = this.#options.hidden = this.isStored;
  }

  #showProgress() {
    const bar = h("progress", { max: 1, value: 0, "aria-label": "Upload" });
    const step = h("small", { "aria-live": "off" }, "Sending…");
    fill(this.#outcome, bar, step);
    return (/** @type {number} */ share) => {
      fill(step, share < 1 ? `Sending… ${percent(share)}` : "Reading…");
      if (share < 1) bar.value = share;
      else bar.removeAttribute("value");
    };
  }

  /** Adds a field for each option that the refusal names. @param {string} refusal */
  #offer(refusal) {
    for (const { name, kinds, make } of OPTIONS) {
      const isAsked = kinds.includes(this.#kind.value) && refusal.includes(name);
      if (isAsked && !this.#options.elements.namedItem(name)) this.#options.append(make(name));
    }
  }
}
