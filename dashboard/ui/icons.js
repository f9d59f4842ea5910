// Line icons on a 24-unit grid.

import { setAttributes } from "../core/dom.js";

const PATHS = {
  overview: "M9 4 3 6v14l6-2 6 2 6-2V4l-6 2zM9 4v14M15 6v14",
  stations: "M12 21s7-6.2 7-11.5a7 7 0 0 0-14 0C5 14.8 12 21 12 21zM12 7.5a2 2 0 1 0 0 4 2 2 0 0 0 0-4z",
  outlook: "M4 6h16v14H4zM4 10h16M8 3v5M16 3v5",
  models: "M4 4v16h16M8 15l4-5 3 3 5-7",
  data: "M5 6c0-4 14-4 14 0s-14 4-14 0v12c0 4 14 4 14 0V6M5 12c0 4 14 4 14 0",
  search: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14zM16 16l5 5",
  upload: "M12 15V4M7 9l5-5 5 5M4 15v5h16v-5",
  download: "M12 4v11M7 10l5 5 5-5M5 20h14",
  theme: "M20 14a8.3 8.3 0 1 1-10-10 7 7 0 0 0 10 10z",
  leave: "M10 4H5v16h5M15 8l4 4-4 4M19 12H9",
  switch: "M8 9l4-4 4 4M8 15l4 4 4-4",
  back: "M14 6l-6 6 6 6",
  plus: "M12 5v14M5 12h14",
  minus: "M5 12h14",
  fit: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  close: "M6 6l12 12M18 6 6 18",
  good: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM8 12l3 3 5-6",
  info: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM12 11v5M12 8v.1",
  warning: "M12 4 2.5 20h19zM12 10v4M12 17v.1",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  setAttributes(svg, { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" });
  setAttributes(path, { d: PATHS[name] });
  svg.append(path);
  return svg;
}
