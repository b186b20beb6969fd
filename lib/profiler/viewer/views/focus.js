import { byId } from "./dom.js";

// Gives the keyboard to the view in sight.
export function focusView({ view }) {
  const panel = byId(view);
  const target = view === "source" ? byId("code") : panel;
  target.focus({ preventScroll: true });
}

// Keeps the keys working. Someone who uses the keyboard keeps their place; after a click on a control, or when the
// control has gone, the view gets the focus.
export class Focus {
  #scene;
  #pointing = false;

  constructor(scene) {
    this.#scene = scene;
    document.addEventListener("pointerdown", () => this.#point(true), true);
    document.addEventListener("keydown", () => this.#point(false), true);
    document.addEventListener("click", ({ target }) => this.#leave(target.closest("button, summary")));
    document.addEventListener("change", ({ target }) => this.#leave(target.closest("select, [type=checkbox]")));
    byId("help").addEventListener("close", () => this.#leave(byId("help")));
  }

  render() {
    const { activeElement } = document;
    const isLost = activeElement === document.body || !activeElement.checkVisibility();
    // Focusing would drop a selection of text.
    if (isLost && getSelection().isCollapsed) focusView(this.#scene);
  }

  #point(pointing) {
    this.#pointing = pointing;
    document.body.classList.toggle("keyboard", !pointing);
  }

  #leave(control) {
    if (control && this.#pointing && !byId("help").open) focusView(this.#scene);
  }
}
