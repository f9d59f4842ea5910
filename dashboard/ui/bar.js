// The bar above every view.

import { byId, h } from "../core/dom.js";
import { capitalised } from "../core/format.js";
import { address } from "../core/route.js";
import { switchTheme } from "../core/theme.js";
import { iconButton } from "./controls.js";
import { icon } from "./icons.js";

const TABS = /** @type {const} */ (["overview", "stations", "outlook", "models", "data"]);

export const brand = () => h("span.brand", h("img", { src: "assets/logo.svg", alt: "" }), h("span", "dockcast"));

/** @param {{me: Api["Rights"], system?: Api["System"], tab?: string, signOut: () => void}} state */
export function topBar({ me, system, tab, signOut }) {
  const tabs = TABS.map((name) =>
    h("a", { href: address(name), "aria-current": name === tab && "page" }, icon(name), capitalised(name)),
  );
  return h(
    "div.bar",
    h("button.skip", { onclick: () => byId("view").focus() }, "Skip to the content"),
    brand(),
    system &&
      h("a.system", { href: address("systems"), title: "Choose a system" }, h("span", system.name), icon("switch")),
    system && h("nav", { "aria-label": "Views" }, tabs),
    h("span.who", { title: `Signed in with the key “${me.name}”` }, capitalised(me.role)),
    iconButton("theme", "Switch between light and dark", switchTheme),
    iconButton("leave", "Sign out", () => signOut()),
  );
}
