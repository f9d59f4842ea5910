// Web Mercator, and which part of it is on the screen. The world is the unit square.

import { clamp, quantile } from "../core/numbers.js";

/** @typedef {[x: number, y: number]} Point */

export const TILE_PIXELS = 256;
const EQUATOR_METRES = 40_075_017;
const [WIDEST, CLOSEST_FIT, CLOSEST] = [2, 15.5, 19].map((zoom) => TILE_PIXELS * 2 ** zoom);
const MARGIN_PIXELS = 34;
/** The top right corner, which the buttons cover. */
export const BUTTONS = { width: 52, height: 144 };

/** @param {number} lat @param {number} lon @returns {Point} */
export function project(lat, lon) {
  const angle = (clamp(lat, -85, 85) * Math.PI) / 180;
  return [lon / 360 + 0.5, 0.5 - Math.asinh(Math.tan(angle)) / (2 * Math.PI)];
}

/** @param {Point} a @param {Point} b */
export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

export class Camera {
  /** @type {Point} */
  centre = [0.5, 0.5];
  /** The world's width in pixels. */
  scale = WIDEST;
  width = 0;
  height = 0;
  /** Until the user moves it, it keeps its subject in view through every change of size. */
  isMoved = false;

  /** @param {Point} point @returns {Point} */
  toScreen([x, y]) {
    return [(x - this.centre[0]) * this.scale + this.width / 2, (y - this.centre[1]) * this.scale + this.height / 2];
  }

  /** @param {Point} pixel @returns {Point} */
  toWorld([x, y]) {
    return [(x - this.width / 2) / this.scale + this.centre[0], (y - this.height / 2) / this.scale + this.centre[1]];
  }

  /** @param {Point} pixel @param {number} margin pixels beyond the edge that still count */
  shows([x, y], margin) {
    return x > -margin && y > -margin && x < this.width + margin && y < this.height + margin;
  }

  get metresAPixel() {
    return EQUATOR_METRES / Math.cosh(2 * Math.PI * (0.5 - this.centre[1])) / this.scale;
  }

  /** Moves the picture by so many pixels. @param {number} right @param {number} down */
  pan(right, down) {
    const [x, y] = this.toWorld([this.width / 2 - right, this.height / 2 - down]);
    this.centre = [clamp(x, 0, 1), clamp(y, 0, 1)];
    this.isMoved = true;
  }

  /** @param {number} factor @param {Point} pixel the one that stays in place */
  zoom(factor, pixel = [this.width / 2, this.height / 2]) {
    const anchor = this.toWorld(pixel);
    this.scale = clamp(this.scale * factor, WIDEST, CLOSEST);
    const [x, y] = this.toScreen(anchor);
    this.pan(pixel[0] - x, pixel[1] - y);
  }

  /** @param {Point[]} points */
  fit(points) {
    const [[left, right], [top, bottom]] = [0, 1].map((axis) => extent(points.map((point) => point[axis])));
    const [width, height] = [this.width - BUTTONS.width, this.height].map((pixels) =>
      Math.max(1, pixels - 2 * MARGIN_PIXELS),
    );

    this.scale = clamp(Math.min(width / (right - left), height / (bottom - top)), WIDEST, CLOSEST_FIT);
    const aside = right > left ? BUTTONS.width / 2 / this.scale : 0;
    this.centre = [(left + right) / 2 + aside, (top + bottom) / 2];
  }
}

/**
 * Leaves out far outliers, so that one misplaced station does not shrink the city to a dot.
 * @param {number[]} values
 */
function extent(values) {
  const [low, high] = [quantile(values, 0.1), quantile(values, 0.9)];
  const near = values.filter((value) => value >= low - 2 * (high - low) && value <= high + 2 * (high - low));
  return [Math.min(...near), Math.max(...near)];
}
