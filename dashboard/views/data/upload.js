// Takes files, and imports them one at a time.

import { h } from "../../core/dom.js";
import { action } from "../../ui/controls.js";
import { icon } from "../../ui/icons.js";
import { card } from "../../ui/layout.js";
import { guessKind } from "./kinds.js";
import { StagedFile } from "./staged.js";

const ACCEPTED =
  "Trips in your own layout, hourly counts, weather, holidays, stations or GBFS, as CSV, JSON, xlsx, zip or gzip.";

/** @param {Event} event */
const holdBack = (event) => event.preventDefault();

/** @param {(files: File[]) => unknown} onFiles @param {AbortSignal} signal */
function dropZone(onFiles, signal) {
  const input = h("input", { type: "file", multiple: true });
  const zone = h(
    "label.drop-zone",
    input,
    icon("upload"),
    h("strong", "Drop files here, or choose them"),
    h("span.muted", ACCEPTED),
  );
  input.onchange = () => {
    onFiles([...(input.files ?? [])]);
    input.value = "";
  };
  // The whole page takes a drop, or else a near miss would make the browser open the file.
  const onDrag = (/** @type {DragEvent} */ event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    zone.classList.toggle("over", event.type === "dragover");
    if (event.type === "drop") onFiles([...event.dataTransfer.files]);
  };
  for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"]))
    addEventListener(type, onDrag, { signal });
  return zone;
}

/** @param {import("../../main.js").Context} context @param {() => Promise<unknown>} onImported */
export function uploadCard({ api, signal }, onImported) {
  /** @type {Set<StagedFile>} */
  const staged = new Set();
  const list = h("ul.staged");
  let isSending = false;

  const send = async (/** @type {boolean} */ isDryRun) => {
    if (isSending) return;
    isSending = true;
    addEventListener("beforeunload", holdBack);
    for (const file of staged) if (!file.isStored) await file.send(api, isDryRun);
    removeEventListener("beforeunload", holdBack);
    isSending = false;
    update();
    if (!isDryRun) await onImported();
  };
  const buttons = h(
    "div.row",
    action("Import", () => send(false), { class: "primary" }),
    action("Dry run", () => send(true)),
    h("small", "A dry run reports what would be stored, and stores nothing."),
  );
  const update = () => (buttons.hidden = [...staged].every((file) => file.isStored));

  const add = async (/** @type {File[]} */ files) => {
    const kinds = await Promise.all(files.map(guessKind));
    for (const [index, file] of files.entries()) {
      const entry = new StagedFile(file, kinds[index], () => {
        staged.delete(entry);
        entry.element.remove();
        update();
      });
      staged.add(entry);
      list.append(entry.element);
    }
    update();
  };
  update();
  return card(
    { title: "Add data", note: "A trip is counted once, however often it is sent." },
    dropZone(add, signal),
    list,
    buttons,
  );
}
