// Turns the mouse, fingers and keys into moves of the map.

import { clamp } from "../core/numbers.js";
import { distance } from "./camera.js";

/** @import { Point } from "./camera.js" */

/**
 * @typedef {object} Moves
 * @property {(right: number, down: number) => void} pan
 * @property {(factor: number, pixel?: Point) => void} zoom
 * @property {() => void} reset
 * @property {(pixel: Point | null) => void} point
 * @property {(pixel: Point, isTouch: boolean) => void} tap
 * @property {(by: number) => void} step
 * @property {() => void} open
 */

export const KEYS_HELP = "Arrows move, + and − zoom, 0 resets. N and P step through the stations, Enter opens one.";
const KEY_PIXELS = 80;
/** A press that wanders less than this is a tap. */
const TAP_PIXELS = 6;

/** @param {MouseEvent} event @returns {Point} */
const pixelOf = (event) => [event.offsetX, event.offsetY];

/** @param {HTMLCanvasElement} canvas @param {Moves} moves */
export function followPointers(canvas, moves) {
  /** @type {Map<number, Point>} */
  const pressed = new Map();
  let travelled = 0;
  canvas.onpointerdown = (event) => {
    if (event.button !== 0) return;
    travelled = pressed.size === 0 ? 0 : Infinity;
    pressed.set(event.pointerId, pixelOf(event));
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    const [before, now] = [pressed.get(event.pointerId), pixelOf(event)];
    if (!before) return moves.point(now);
    pressed.set(event.pointerId, now);
    travelled += distance(before, now);
    if (travelled < TAP_PIXELS) return;
    const other = [...pressed.values()].find((pixel) => pixel !== now);
    if (other) moves.zoom((distance(now, other) + 1) / (distance(before, other) + 1), other);
    else moves.pan(now[0] - before[0], now[1] - before[1]);
  };
  canvas.onpointerup = (event) => {
    const isTap = pressed.delete(event.pointerId) && travelled < TAP_PIXELS;
    if (isTap) moves.tap(pixelOf(event), event.pointerType === "touch");
  };
  canvas.onpointercancel = (event) => pressed.delete(event.pointerId);
  canvas.onpointerleave = (event) => event.pointerType === "touch" || moves.point(null);
  canvas.ondblclick = (event) => moves.zoom(2, pixelOf(event));
  const onWheel = (/** @type {WheelEvent} */ event) => {
    // The wheel scrolls the page until the map is clicked. A pinch on a touchpad comes with `ctrlKey`.
    if (document.activeElement !== canvas && !event.ctrlKey) return;
    event.preventDefault();
    moves.zoom(2 ** -clamp(event.deltaY / 120, -0.5, 0.5), pixelOf(event));
  };
  canvas.addEventListener("wheel", onWheel, { passive: false });
}

/** @param {HTMLCanvasElement} canvas @param {Moves} moves */
export function followKeys(canvas, moves) {
  /** @type {Record<string, (() => void) | undefined>} */
  const keys = {
    arrowleft: () => moves.pan(KEY_PIXELS, 0),
    arrowright: () => moves.pan(-KEY_PIXELS, 0),
    arrowup: () => moves.pan(0, KEY_PIXELS),
    arrowdown: () => moves.pan(0, -KEY_PIXELS),
    "+": () => moves.zoom(2),
    "=": () => moves.zoom(2),
    "-": () => moves.zoom(0.5),
    0: moves.reset,
    n: () => moves.step(1),
    p: () => moves.step(-1),
    enter: moves.open,
    escape: () => moves.point(null),
  };
  canvas.onkeydown = (event) => {
    const move = keys[event.key.toLowerCase()];
    if (!move || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    move();
  };
}
