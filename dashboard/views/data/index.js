// The system's data: what to add, what there is, and where it came from.

import { h } from "../../core/dom.js";
import { address } from "../../core/route.js";
import { card, page } from "../../ui/layout.js";
import { deferred, notice } from "../../ui/states.js";
import { coverageCalendar } from "./calendar.js";
import { importList } from "./imports.js";
import { mergeList } from "./merges.js";
import { uploadCard } from "./upload.js";

/** @param {import("../../main.js").Context} context */
export async function dataView(context) {
  const { api, system, isOperator } = context;
  // The parts reload by themselves, so that files waiting in the upload card stay there.
  const reload = () => Promise.all([coverage, imports, merges].map((part) => part.reload()));
  const coverage = deferred(async () => {
    /** @type {[Api["DayCoverage"][], Api["SpecialDay"][]]} */
    const [days, special] = await Promise.all([api.list("coverage"), api.list("calendar")]);
    const isReady = isOperator && system.champion == null && days.length > 0;
    const onward = h("a", { href: address("models") }, "fit the first model");
    return [
      isReady && notice("good", "There are counts to learn from. Once all your files are in, ", onward, "."),
      ...coverageCalendar(days, special),
    ];
  });
  const imports = deferred(() => importList(context, reload));
  const merges = deferred(() => mergeList(context, reload));
  return page(
    { title: "Data", note: `Times without an offset are read as ${system.timezone} time.` },
    isOperator && uploadCard(context, reload),
    card({ title: "Coverage", note: "Departures on each day. A day without data is unknown, not zero." }, coverage),
    card({ title: "Imports" }, imports),
    card({ title: "Merged stations", note: "A station that was renamed or renumbered keeps its history." }, merges),
  );
}
