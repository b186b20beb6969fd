import { decodeState, encodeState } from "./model/state.js";

// Browsers refuse more than about ten changes of the history a second, and a held key makes thirty.
const MINOR_CHANGE_DELAY_MS = 150;

// Keeps the state in the URL's fragment, so that a reload, Back and a copied link all give the same view.
export class Address {
  #pending = null;
  #timer;

  constructor(onNavigation) {
    window.addEventListener("popstate", () => {
      this.#pending = null;
      onNavigation(this.read());
    });
  }

  read() {
    return decodeState(location.hash.slice(1));
  }

  write(state, minor) {
    const fragment = encodeState(state);
    if (minor) {
      this.#pending = fragment;
      this.#timer ??= setTimeout(() => this.#flush(), MINOR_CHANGE_DELAY_MS);
      return;
    }
    this.#flush();
    if (fragment !== location.hash.slice(1)) history.pushState(null, "", `#${fragment}`);
  }

  #flush() {
    if (this.#pending !== null) history.replaceState(null, "", `#${this.#pending}`);
    clearTimeout(this.#timer);
    this.#pending = this.#timer = null;
  }
}
