// The screens that are not a chat. The app adds some to those that are built in.

import { needApp } from "./api.js";
import audit from "./audit.js";
import { byId, el, icon, redraw } from "./dom.js";
import overview from "./overview.js";

/** @typedef {{name: string, label: string, icon?: string, open?: OpenView}} View */

/** @type {View[]} */
const builtIn = [
  { name: "overview", label: "Overview", icon: "grid", open: overview },
  { name: "audit", label: "Audit", icon: "shield", open: audit },
];

export class Views {
  #all = builtIn;
  /** @type {View | undefined} */
  current;
  /** @type {((frame: Frame) => void) | void} */
  #update = undefined;
  /** @type {Frame | undefined} */
  #latest;
  #failures = 0;
  #failed = false;
  #subject = "";

  /** @param {Hello["views"]} added */
  set added(added) {
    this.#all = [...builtIn, ...added];
    this.#drawLinks();
  }

  /**
   * @param {string | null} name
   * @param {string | null} subject
   */
  show(name, subject) {
    if (name === this.current?.name && !subject && !this.#failed) return;
    this.#subject = subject ?? "";
    this.current = this.#all.find((view) => view.name === name);
    this.#drawLinks();
    this.#open();
  }

  /** What the feed must follow for the view on screen, if there is one. */
  get place() {
    return this.current && `${this.current.name}/${this.#subject}`;
  }

  /** Opens the view again if the app was away when it was first opened. */
  retry() {
    if (this.#failed) this.#open();
  }

  /** @param {Frame} frame */
  update(frame) {
    this.#latest = frame;
    this.#update?.(frame);
  }

  async #open() {
    const [view, root] = [this.current, el("div")];
    [this.#update, this.#failed] = [undefined, false];
    byId("view").hidden = !view;
    byId("view").replaceChildren(root);
    if (!view) return;
    byId("scroller").scrollTop = 0;
    try {
      needApp(); // a stranger's module could read the key
      // A browser remembers that an address failed to load.
      const open = view.open ?? /** @type {OpenView} */ ((await import(`/views/${view.name}.js?try=${this.#failures}`)).default);
      const update = await open(root, this.#subject);
      if (!root.isConnected) return;
      this.#update = update;
      if (this.#latest) this.update(this.#latest);
    } catch (error) {
      if (!root.isConnected) return;
      [this.#failed, this.#failures] = [true, this.#failures + 1];
      root.replaceChildren(el("p", { className: "empty" }, /** @type {Error} */ (error).message));
    }
  }

  #drawLinks() {
    const current = this.current?.name;
    redraw(byId("views"), [this.#all, current], () =>
      this.#all.map((view) => el("li", {}, el("a", { href: `#view=${view.name}`, ariaCurrent: String(view.name === current) }, icon(view.icon ?? "phone"), view.label))),
    );
  }
}
