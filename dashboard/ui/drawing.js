// An element that is drawn by script, and again whenever its size or the theme changes.

export class Drawing extends HTMLElement {
  #frame = 0;
  #sizes = new ResizeObserver(() => this.redraw());

  /** Subclasses put their picture here. */
  draw() {}

  /** Draws once in the next frame, however often it is asked. */
  redraw = () => {
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      if (this.clientWidth > 0) this.draw();
    });
  };

  connectedCallback() {
    this.#sizes.observe(this);
    addEventListener("themechange", this.redraw);
  }

  disconnectedCallback() {
    this.#sizes.disconnect();
    removeEventListener("themechange", this.redraw);
  }
}
