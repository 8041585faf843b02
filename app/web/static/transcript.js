// The turns of the chat on screen.

import { byId } from "./dom.js";
import { TurnView } from "./turn.js";

export class Transcript {
  #list = byId("turns");
  /** @type {Map<string, TurnView>} */
  #turns = new Map();
  #sender;
  /** Whether new text scrolls into view. Scrolling up ends that, and scrolling to the end resumes it. */
  following = true;

  /** @param {import("./turn.js").Sender} sender */
  constructor(sender) {
    this.#sender = sender;
    const scroller = byId("scroller");
    let top = 0;
    scroller.onscroll = () => {
      const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 24;
      if (atEnd || scroller.scrollTop < top) this.following = atEnd;
      top = scroller.scrollTop;
    };
    this.#list.onclick = ({ target }) => {
      if (/** @type {Element} */ (target).closest("summary")) this.following = false;
    };
    const sizes = new ResizeObserver(() => {
      if (this.following && this.#turns.size) scroller.scrollTop = scroller.scrollHeight;
    });
    sizes.observe(scroller);
    sizes.observe(this.#list);
  }

  get busy() {
    return [...this.#turns.values()].some((turn) => turn.open);
  }

  clear() {
    this.#turns.clear();
    this.#list.replaceChildren();
    this.following = true;
  }

  /** @param {Frame} frame */
  update({ fresh, order, turns = [] }) {
    if (fresh) this.clear();
    const kept = new Set(order);
    for (const [id, view] of this.#turns) {
      if (kept.has(id)) continue;
      view.element.remove();
      this.#turns.delete(id);
    }
    for (const turn of turns) {
      let view = this.#turns.get(turn.id);
      if (!view) {
        this.#turns.set(turn.id, (view = new TurnView(turn, this.#sender)));
        this.#list.append(view.element);
      }
      view.update(turn);
    }
  }
}
