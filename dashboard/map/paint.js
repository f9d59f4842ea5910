// Draws the map's layers on a canvas.

import { clamp } from "../core/numbers.js";
import { BUTTONS } from "./camera.js";

/** @import { Palette } from "../core/theme.js" */
/** @import { Camera, Point } from "./camera.js" */
/** @typedef {CanvasRenderingContext2D} Pen */

/**
 * How one station looks.
 * @typedef {object} Marker
 * @property {"disc" | "ring" | "down" | "up"} shape
 * @property {string} colour
 * @property {number} weight from 0 to 1: heavier ones are larger, lie on top, and are labelled first
 */
/** @typedef {{index: number, name: string, at: Point, radius: number, marker: Marker}} Spot a station on the screen */

const WALK_METRES = 380;
const MOST_LABELS = 30;
/** In a crowd, lighter stations go unnamed. */
const NOTABLE_WEIGHT = 0.2;
const LABEL_PIXELS = 14;

/** About the pixels within a short walk of a station. @param {Camera} camera */
export const walkPixels = (camera) => clamp(WALK_METRES / camera.metresAPixel, 10, 400);

/**
 * Without tiles, the land near stations gives the city its shape.
 * @param {Pen} pen @param {Spot[]} spots @param {number} radius @param {Palette} colours
 */
export function paintArea(pen, spots, radius, colours) {
  pen.fillStyle = colours.area;
  for (const { at } of spots) {
    outline(pen, "disc", at, radius);
    pen.fill();
  }
}

/** @param {Pen} pen @param {Marker["shape"]} shape @param {Point} at @param {number} radius */
function outline(pen, shape, [x, y], radius) {
  pen.beginPath();
  if (shape === "disc" || shape === "ring") return pen.arc(x, y, radius, 0, 2 * Math.PI);
  const tip = (shape === "down" ? 1.2 : -1.2) * radius;
  pen.moveTo(x, y + tip);
  pen.lineTo(x - 1.1 * radius, y - 0.6 * tip);
  pen.lineTo(x + 1.1 * radius, y - 0.6 * tip);
  pen.closePath();
}

/** @param {Pen} pen @param {Spot[]} spots lightest first @param {Palette} colours */
export function paintMarkers(pen, spots, colours) {
  pen.lineWidth = 1.25;
  pen.lineJoin = "round";
  for (const { at, radius, marker } of spots) {
    const isRing = marker.shape === "ring";
    outline(pen, marker.shape, at, radius);
    pen.fillStyle = isRing ? colours.surface : marker.colour;
    pen.fill();
    // An edge parts large markers that overlap, and would swallow small ones.
    if (!isRing && radius < 5) continue;
    pen.strokeStyle = isRing ? marker.colour : colours.surface;
    pen.stroke();
  }
}

/** @param {Pen} pen @param {Spot} spot @param {Palette} colours */
export function paintHighlight(pen, { at, radius }, colours) {
  outline(pen, "ring", at, 1.2 * radius + 4);
  pen.lineWidth = 2;
  pen.strokeStyle = colours.ink;
  pen.stroke();
}

/** Boxes are left, top, right and bottom. @param {number[]} a @param {number[]} b */
const areApart = (a, b) => a[0] > b[2] || a[2] < b[0] || a[1] > b[3] || a[3] < b[1];

/**
 * Names the heaviest stations, where a name covers neither a marker nor another name.
 * @param {Pen} pen @param {Spot[]} spots lightest first @param {Camera} camera @param {Palette} colours
 */
export function paintLabels(pen, spots, camera, colours) {
  Object.assign(pen, { textBaseline: "middle", lineWidth: 3, strokeStyle: colours.area, fillStyle: colours.ink });
  const taken = spots.map(({ at: [x, y], radius }) => [x - radius, y - radius, x + radius, y + radius]);
  taken.push([camera.width - BUTTONS.width, 0, camera.width, BUTTONS.height]);
  const notable = spots.length <= MOST_LABELS ? spots : spots.filter(({ marker }) => marker.weight >= NOTABLE_WEIGHT);
  for (const { name, at, radius } of notable.slice(-MOST_LABELS).reverse()) {
    const [x, y, width, gap] = [...at, pen.measureText(name).width, radius + 4];
    const corners = [
      [x + gap, y - LABEL_PIXELS / 2],
      [x - gap - width, y - LABEL_PIXELS / 2],
      [x - width / 2, y - gap - LABEL_PIXELS],
      [x - width / 2, y + gap],
    ];
    const box = corners
      .map(([left, top]) => [left, top, left + width, top + LABEL_PIXELS])
      .filter(([left, top, right, bottom]) => camera.shows([left, top], -4) && camera.shows([right, bottom], -4))
      .find((box) => taken.every((other) => areApart(box, other)));
    if (!box) continue;
    taken.push([box[0] - 8, box[1] - 4, box[2] + 8, box[3] + 4]);
    pen.strokeText(name, box[0], box[1] + LABEL_PIXELS / 2);
    pen.fillText(name, box[0], box[1] + LABEL_PIXELS / 2);
  }
}

/** The longest round distance within 90 pixels. @param {Camera} camera */
export function scaleBar({ metresAPixel }) {
  const power = 10 ** Math.floor(Math.log10(90 * metresAPixel));
  const metres = power * ([5, 2].find((step) => step * power <= 90 * metresAPixel) ?? 1);
  return { pixels: metres / metresAPixel, text: metres < 1000 ? `${metres} m` : `${metres / 1000} km` };
}
