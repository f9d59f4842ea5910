// An element that is drawn by script, and again whenever its size or the theme changes.

export class Drawing extends HTMLElement {
  #isDue = false;
  #sizes = new ResizeObserver(() => this.redraw());

  /** Subclasses put their picture here. */
  draw() {}

  /** Draws once in the next frame, however often it is asked. */
  redraw = () => {
    if (this.#isDue) return;
    this.#isDue = true;
    requestAnimationFrame(() => {
      this.#isDue = false;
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
