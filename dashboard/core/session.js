// Keeps the API key: for this tab, or on this device if its owner asks.

import { amend, parameters } from "./route.js";

const ITEM = "dockcast-key";

export function storedKey() {
  return sessionStorage.getItem(ITEM) ?? localStorage.getItem(ITEM);
}

/** @param {string} key @param {boolean} lasting */
export function storeKey(key, lasting) {
  // A header cannot carry other characters. Without them the key is merely wrong, and is refused as such.
  (lasting ? localStorage : sessionStorage).setItem(ITEM, key.trim().replace(/[^ -~]/g, "?"));
}

export function forgetKey() {
  for (const storage of [sessionStorage, localStorage]) storage.removeItem(ITEM);
}

/** So that a link copied from the address bar never carries it. */
export function takeKeyFromAddress() {
  const key = parameters().get("key");
  if (key === null) return;
  amend({ key: null });
  if (key) storeKey(key, false);
}
