// The map of stations: a 2D canvas, which needs neither tiles nor WebGL.

import { fill, h } from "../core/dom.js";
import { stationName } from "../core/format.js";
import { clamp } from "../core/numbers.js";
import { stationAddress } from "../core/route.js";
import { faded, isDark, palette } from "../core/theme.js";
import { iconButton } from "../ui/controls.js";
import { Drawing } from "../ui/drawing.js";
import { Camera, distance, project } from "./camera.js";
import { KEYS_HELP, followKeys, followPointers } from "./gestures.js";
import { paintArea, paintHighlight, paintLabels, paintMarkers, scaleBar, walkPixels } from "./paint.js";
import { Tiles, tileSource } from "./tiles.js";

/** @import { Palette } from "../core/theme.js" */
/** @import { Point } from "./camera.js" */
/** @import { Marker, Pen, Spot } from "./paint.js" */
/** @typedef {{id: string, name: string, point: Point}} Place */
/**
 * What the map shows of each station, by its id.
 * @typedef {object} Layer
 * @property {(id: string, colours: Palette) => Marker} marker
 * @property {(id: string) => string[]} describe
 */

const REACH_PIXELS = 10;

/** The stations that have a position. @param {Api["Station"][]} stations @returns {Place[]} */
export function placesOf(stations) {
  return stations.flatMap((station) => {
    const { station_id: id, lat, lon } = station;
    return lat == null || lon == null ? [] : { id, name: stationName(station), point: project(lat, lon) };
  });
}

export class StationMap extends Drawing {
  #canvas = h("canvas", { id: "map", tabindex: 0, role: "application", "aria-label": `Map of stations. ${KEYS_HELP}` });
  #tip = h("div.map-tip", { role: "status" });
  #scale = h("span.map-scale");
  #credit = h("span.map-credit");
  #places;
  #subject;
  #camera;
  /** @type {Layer | undefined} */
  #layer;
  /** @type {Tiles | undefined} */
  #tiles;
  /** @type {{index: number, marker: Marker}[]} lightest first */
  #marks = [];
  /** @type {Palette | undefined} the one that the marks were made with */
  #markedWith;
  /** @type {Spot[]} */
  #spots = [];
  /** @type {number | undefined} an index of the places */
  #chosen;

  /**
   * @param {Place[]} places at least one
   * @param {{subject?: Place[], camera?: Camera}} view the subject is what is in view at first
   */
  constructor(places, { subject = places, camera = new Camera() }) {
    super();
    this.#places = places;
    this.#subject = subject.map(({ point }) => point);
    this.#camera = camera;
    const moves = this.#moves();
    followPointers(this.#canvas, moves);
    followKeys(this.#canvas, moves);
    const buttons = h(
      "div.map-buttons",
      iconButton("plus", "Zoom in", () => moves.zoom(2)),
      iconButton("minus", "Zoom out", () => moves.zoom(0.5)),
      iconButton("fit", "Reset the map", moves.reset),
    );
    fill(this, this.#canvas, h("p.map-help", KEYS_HELP), buttons, this.#scale, this.#credit, this.#tip);
    void tileSource().then((source) => {
      if (!source) return;
      this.#tiles = new Tiles(source.url, this.redraw);
      fill(this.#credit, source.credit);
      this.redraw();
    });
  }

  /** @param {Layer} layer */
  show(layer) {
    this.#layer = layer;
    this.#markedWith = undefined;
    this.redraw();
  }

  /** @param {string | null} id */
  highlight(id) {
    const index = this.#places.findIndex((place) => place.id === id);
    this.#choose(index < 0 ? undefined : index);
  }

  /** @returns {import("./gestures.js").Moves} */
  #moves() {
    const open = () => {
      if (this.#chosen !== undefined) location.hash = stationAddress(this.#places[this.#chosen].id);
    };
    return {
      open,
      pan: (right, down) => this.#move((camera) => camera.pan(right, down)),
      zoom: (factor, pixel) => this.#move((camera) => camera.zoom(factor, pixel)),
      reset: () => this.#move((camera) => (camera.isMoved = false)),
      point: (pixel) => this.#choose(pixel ? this.#near(pixel) : undefined),
      step: (by) => this.#step(by),
      tap: (pixel, isTouch) => {
        // A finger cannot hover, so its first tap only shows the figures.
        const before = this.#chosen;
        this.#choose(this.#near(pixel));
        if (!isTouch || before === this.#chosen) open();
      },
    };
  }

  /** @param {(camera: Camera) => unknown} change */
  #move(change) {
    change(this.#camera);
    this.redraw();
  }

  /** @param {number | undefined} index */
  #choose(index) {
    if (index === this.#chosen) return;
    this.#chosen = index;
    this.redraw();
  }

  /** @param {Point} pixel */
  #near(pixel) {
    const within = this.#spots.filter(({ at, radius }) => distance(at, pixel) <= radius + REACH_PIXELS);
    return within.sort((a, b) => distance(a.at, pixel) - distance(b.at, pixel)).at(0)?.index;
  }

  /** Goes through the stations from the heaviest. @param {number} by */
  #step(by) {
    const rank = this.#marks.findIndex(({ index }) => index === this.#chosen);
    const next = this.#marks.at((rank < 0 ? -1 : rank - by) % this.#marks.length);
    if (!next) return;
    const camera = this.#camera;
    const pixel = camera.toScreen(this.#places[next.index].point);
    if (!camera.shows(pixel, -20)) camera.pan(camera.width / 2 - pixel[0], camera.height / 2 - pixel[1]);
    this.#choose(next.index);
  }

  /** @override */
  draw() {
    const [layer, camera, colours, pen] = [this.#layer, this.#camera, palette(), this.#canvas.getContext("2d")];
    if (!layer || !pen) return;
    if (this.#markedWith !== colours) {
      this.#marks = this.#places.map(({ id }, index) => ({ index, marker: layer.marker(id, colours) }));
      this.#marks.sort((a, b) => a.marker.weight - b.marker.weight);
      this.#markedWith = colours;
    }
    Object.assign(camera, { width: this.clientWidth, height: this.clientHeight });
    if (!camera.isMoved) camera.fit(this.#subject);
    this.#locate();
    this.#paint(pen, colours);
    this.#annotate(layer);
  }

  #locate() {
    const walk = walkPixels(this.#camera);
    const [smallest, largest] = [clamp(0.13 * walk, 1.3, 4.5), clamp(0.36 * walk, 6.5, 13)];
    const spots = this.#marks.map(({ index, marker }) => {
      const { name, point } = this.#places[index];
      return {
        index,
        marker,
        name,
        at: this.#camera.toScreen(point),
        radius: smallest + (largest - smallest) * marker.weight,
      };
    });
    this.#spots = spots.filter(({ at }) => this.#camera.shows(at, walk + largest));
  }

  /** @param {Pen} pen @param {Palette} colours */
  #paint(pen, colours) {
    const [camera, canvas] = [this.#camera, this.#canvas];
    const [width, height] = [camera.width, camera.height].map((pixels) => Math.round(pixels * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.clearRect(0, 0, camera.width, camera.height);
    paintArea(pen, this.#spots, walkPixels(camera), colours);
    if (this.#tiles) {
      this.#tiles.draw(pen, camera);
      // The tiles are toned down, so that the markers' colours read the same on any of them.
      pen.fillStyle = faded(colours.area, isDark() ? 0.75 : 0.4);
      pen.fillRect(0, 0, camera.width, camera.height);
    }
    const visible = this.#spots.filter(({ at, radius }) => camera.shows(at, radius));
    paintMarkers(pen, visible, colours);
    pen.font = `11px ${getComputedStyle(this).fontFamily}`;
    paintLabels(pen, visible, camera, colours);
    for (const spot of visible) if (spot.index === this.#chosen) paintHighlight(pen, spot, colours);
  }

  /** @param {Layer} layer */
  #annotate(layer) {
    const [camera, tip] = [this.#camera, this.#tip];
    const { pixels, text } = scaleBar(camera);
    this.#scale.style.width = `${pixels}px`;
    this.#scale.textContent = text;

    const spot = this.#spots.find(({ index, at }) => index === this.#chosen && camera.shows(at, 0));
    this.#canvas.classList.toggle("on-station", !!spot);
    if (!spot) return fill(tip);
    const content = h(
      "div",
      h("strong", spot.name),
      ...layer.describe(this.#places[spot.index].id).map((line) => h("p", line)),
    );
    // A screen reader speaks each change.
    if (tip.textContent !== content.textContent) fill(tip, content);
    const [[x, y], gap] = [spot.at, spot.radius + 12];
    const left = clamp(x - tip.offsetWidth / 2, 4, camera.width - tip.offsetWidth - 4);
    const top = y > tip.offsetHeight + gap ? y - tip.offsetHeight - gap : y + gap;
    tip.style.translate = `${Math.round(left)}px ${Math.round(top)}px`;
  }
}
customElements.define("dock-map", StationMap);
