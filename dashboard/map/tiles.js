// Raster tiles, where the server is set up with a source of them.

import { clamp } from "../core/numbers.js";
import { TILE_PIXELS } from "./camera.js";

const KEPT_TILES = 400;
/** How many zoom levels up to look for a stand-in while a tile loads. */
const STAND_IN_LEVELS = 4;

/** @type {Promise<{url: string, credit: string} | null> | undefined} */
let source;

/** The map does without tiles, so a failure to learn of them is not one of the map's. */
export function tileSource() {
  return (source ??= fetch("assets/settings.json")
    .then(async (response) => (await response.json()).tiles)
    .catch(() => null));
}

export class Tiles {
  /** @type {Map<string, HTMLImageElement>} oldest first */
  #images = new Map();
  #template;
  #onLoad;

  /** @param {string} template with {z}, {x} and {y} @param {() => void} onLoad */
  constructor(template, onLoad) {
    this.#template = template;
    this.#onLoad = onLoad;
  }

  /** @param {number} z @param {number} x @param {number} y */
  #url(z, x, y) {
    return this.#template.replace("{z}", `${z}`).replace("{x}", `${x}`).replace("{y}", `${y}`);
  }

  /** @param {string} src */
  #request(src) {
    if (this.#images.has(src)) return;
    this.#images.set(src, Object.assign(new Image(), { onload: this.#onLoad, src }));
    if (this.#images.size > KEPT_TILES) this.#images.delete([...this.#images.keys()][0]);
  }

  /** @param {CanvasRenderingContext2D} pen @param {import("./camera.js").Camera} camera */
  draw(pen, camera) {
    const z = Math.round(Math.log2(camera.scale / TILE_PIXELS));
    const across = 2 ** z;
    const tileAt = (/** @type {number} */ value) => clamp(Math.floor(value * across), 0, across - 1);
    const [left, top] = camera.toWorld([0, 0]).map(tileAt);
    const [right, bottom] = camera.toWorld([camera.width, camera.height]).map(tileAt);
    for (let x = left; x <= right; x++) {
      for (let y = top; y <= bottom; y++) {
        this.#request(this.#url(z, x, y));
        // Whole pixels leave no seams.
        const [from, to] = [0, 1].map((step) =>
          camera.toScreen([(x + step) / across, (y + step) / across]).map(Math.round),
        );
        for (let up = 0; up <= Math.min(z, STAND_IN_LEVELS); up++) {
          const image = this.#images.get(this.#url(z - up, x >> up, y >> up));
          if (!image?.complete || image.naturalWidth === 0) continue;
          const [parts, side] = [2 ** up, image.naturalWidth / 2 ** up];
          const [partX, partY] = [(x % parts) * side, (y % parts) * side];
          pen.drawImage(image, partX, partY, side, side, from[0], from[1], to[0] - from[0], to[1] - from[1]);
          break;
        }
      }
    }
  }
}
