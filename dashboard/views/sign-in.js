// Asks for an API key. The address is left as it is, so a shared link opens once the key is given.

import { h } from "../core/dom.js";
import { storeKey } from "../core/session.js";
import { brand } from "../ui/bar.js";
import { checkbox, field, form } from "../ui/controls.js";
import { problem } from "../ui/states.js";

/** @param {() => Promise<void>} enter @param {string} [reason] why the last key was dropped */
export function signInView(enter, reason) {
  const key = h("input", { type: "password", required: true, autofocus: true, autocomplete: "current-password" });
  const hint = ["The first key is in ", h("code", "operator.key"), " in the server’s data folder."];
  const submit = (/** @type {FormData} */ values) => {
    storeKey(key.value, values.has("lasting"));
    return enter();
  };
  const lasting = checkbox("Stay signed in on this device", { name: "lasting" });
  return h(
    "div.sign-in",
    brand(),
    h(
      "section.card",
      h("div", h("h1", "Sign in"), h("p.muted", "See tomorrow’s demand at every station, and where to send the van.")),
      reason && problem(reason),
      form("Sign in", submit, field("API key", key, hint), lasting),
    ),
  );
}
