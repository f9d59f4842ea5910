// Chooses a system, or creates one.

import { h } from "../core/dom.js";
import { dotted, plain } from "../core/format.js";
import { address } from "../core/route.js";
import { days } from "../core/time.js";
import { field, form } from "../ui/controls.js";
import { badge, card, page } from "../ui/layout.js";
import { emptyState, notice } from "../ui/states.js";

/** @import { Client } from "../core/client.js" */

/** @param {Api["System"]} system */
function entry({ slug, name, timezone, champion, data }) {
  const state = champion != null ? badge("Forecasting", "good") : badge(data ? "No model" : "No data");
  const about = h("div", h("strong", name), h("p.muted", dotted(slug, timezone, data && days(data))));
  return h("li", h("a", { href: address("overview", { system: slug }) }, about, state));
}

/** @param {string} name */
const slugOf = (name) => (plain(name).match(/[a-z0-9]+/g) ?? []).join("-").slice(0, 63);

/** @param {Client} api @param {string | null | undefined} onlySlug the one that the key is limited to */
function creation(api, onlySlug) {
  const slug = h("input", {
    required: true,
    pattern: "[a-z0-9][a-z0-9_\\-]{0,62}",
    value: onlySlug,
    readonly: !!onlySlug,
  });
  const name = h("input", { required: true, maxlength: 200 });
  const zone = h("input", { required: true, list: "zones", placeholder: "America/New_York", autocomplete: "off" });
  const zones = Intl.supportedValuesOf("timeZone").map((value) => h("option", { value }));
  let isSlugChosen = !!onlySlug;
  slug.oninput = () => (isSlugChosen = true);
  name.oninput = () => isSlugChosen || (slug.value = slugOf(name.value));
  const create = async () => {
    // The same call changes a system that exists.
    const isTaken = (await api.list("/systems")).some((system) => system.slug === slug.value);
    if (isTaken) throw new Error(`There is a system “${slug.value}” already. Choose another slug.`);
    await api.send("PUT", `/systems/${slug.value}`, { name: name.value, timezone: zone.value.trim() });
    location.hash = address("data", { system: slug.value });
  };
  const fields = [
    field("Name", name),
    field("Slug", slug, "Names it in links and API calls: lower-case letters, digits, - and _."),
    field("Time zone", zone, "The zone of its trip files. It cannot change once there is data."),
    h("datalist", { id: "zones" }, zones),
  ];
  return card({ title: "New system" }, form("Create system", create, fields));
}

/**
 * @param {Client} api @param {Api["Rights"]} me @param {Api["System"][]} systems
 * @param {string | null} missing a slug that was asked for in vain
 */
export function systemsView(api, me, systems, missing) {
  const mayCreate = me.role === "operator" && (!me.system || systems.length === 0);
  const none = emptyState(
    "No systems yet",
    mayCreate ? "Create one, then import its trips." : "Ask an operator to create one.",
  );
  return page(
    { title: "Systems", note: "A system is one city’s network, with its own data and models." },
    missing && notice("warning", `There is no system “${missing}”, or this key may not see it.`),
    h(
      mayCreate ? "div.columns.main-first" : "div",
      card({ title: "Choose a system" }, systems.length > 0 ? h("ul.entries", systems.map(entry)) : none),
      mayCreate && creation(api, me.system),
    ),
  );
}
