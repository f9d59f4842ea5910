// The imports so far, each with its report.

import { h } from "../../core/dom.js";
import { counted, dotted } from "../../core/format.js";
import { dateAndClock } from "../../core/time.js";
import { action, confirmed } from "../../ui/controls.js";
import { badge } from "../../ui/layout.js";
import { emptyState, toast } from "../../ui/states.js";
import { KINDS } from "./kinds.js";
import { importReport } from "./report.js";

/** @import { Context } from "../../main.js" */

/** Live systems import every hour, so the list is read a page at a time. */
const PAGE = 10;
const UNDOING = "The data becomes what the other imports make it. To bring it back, import the file again.";

/** @param {Context} context @param {Api["Import"]} item @param {() => Promise<unknown>} onChange */
function entry({ api, isOperator }, { id, kind, label, report, created_by, created_at, undone_at }, onChange) {
  const name = label ?? `Import ${id}`;
  const undo = async () => {
    if (!(await confirmed(`Undo “${name}”?`, UNDOING, "Undo import"))) return;
    await api.send("DELETE", `imports/${id}`);
    toast("good", `“${name}” is undone.`);
    await onChange();
  };
  const about = dotted(KINDS[kind], counted(report.rows, "row"), `${dateAndClock(created_at)} by ${created_by}`);
  const flaw = report.unreadable > 0 && badge(`${counted(report.unreadable, "row")} unreadable`, "warning");
  const mayUndo = isOperator && !undone_at;
  return h(
    "details",
    h("summary", h("span.grow", h("strong", name), h("span.muted", about)), undone_at ? badge("Undone") : flaw),
    h("div.stack", importReport(report), mayUndo && h("div.row", action("Undo this import", undo))),
  );
}

/** @param {Context} context @param {() => Promise<unknown>} onChange */
export async function importList(context, onChange) {
  const [list, more] = [h("div.imports"), action("Show older imports", extend, { class: "more" })];
  /** @type {number | null | undefined} */
  let after;
  async function extend() {
    /** @type {{items: Api["Import"][], next?: number | null}} */
    const page = await context.api.get("imports", { limit: PAGE, after });
    list.append(...page.items.map((item) => entry(context, item, onChange)));
    after = page.next;
    more.hidden = after == null;
  }
  await extend();
  return list.hasChildNodes()
    ? [list, more]
    : emptyState("Nothing is imported yet", "Each file is listed here, with its report.");
}
