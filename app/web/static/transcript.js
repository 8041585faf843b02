// The turns of the chat on screen.

import { attempt, byId } from "./dom.js";
import { TurnView } from "./turn.js";

export class Transcript {
  #list = byId("turns");
  /** @type {Map<string, TurnView>} */
  #turns = new Map();
  /** @type {import("./turn.js").Sender} */
  #sender;
  /** Whether new text scrolls into view. Scrolling up ends that, and scrolling to the end resumes it. */
  #following = true;

  /** @param {(id: string, text: string) => Promise<void>} send sends a message to the chat on screen */
  constructor(send) {
    this.#sender = {
      sent: new Map(),
      command: (text, how) => {
        const id = crypto.randomUUID();
        if (how) this.#sender.sent.set(id, how);
        else this.expect(id);
        attempt(() => send(id, text));
      },
    };
    const scroller = byId("scroller");
    let top = 0;
    scroller.onscroll = () => {
      const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 24;
      if (atEnd || scroller.scrollTop < top) this.#following = atEnd;
      top = scroller.scrollTop;
    };
    this.#list.onclick = ({ target }) => {
      if (/** @type {Element} */ (target).closest("summary")) this.#following = false;
    };
    // What is pressed must stay under the pointer until it is released.
    let pressed = false;
    const follow = () => {
      if (this.#following && !pressed && this.#turns.size) scroller.scrollTop = scroller.scrollHeight;
    };
    this.#list.addEventListener("pointerdown", ({ button }) => (pressed = button === 0));
    for (const type of ["pointerup", "pointercancel"]) {
      addEventListener(type, () => {
        if (pressed) setTimeout(follow); // after the click
        pressed = false;
      });
    }
    const sizes = new ResizeObserver(follow);
    sizes.observe(scroller);
    sizes.observe(this.#list);
  }

  /**
   * Scrolls to a message that this tab is sending.
   * @param {string} id
   */
  expect(id) {
    this.#sender.sent.set(id, "in view");
    this.#following = true;
  }

  get busy() {
    return [...this.#turns.values()].some((turn) => turn.open);
  }

  clear() {
    this.#turns.clear();
    this.#list.replaceChildren();
    this.#following = true;
  }

  /** @param {Frame} frame */
  update({ fresh, order, turns = [] }) {
    if (fresh) this.clear();
    const kept = new Set(order);
    for (const [id, view] of this.#turns) {
      if (kept.has(id)) continue;
      view.element.replaceWith(...view.element.querySelectorAll(".aside > .turn"));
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
    for (const place of this.#list.querySelectorAll(/** @type {"div"} */ (".aside:empty"))) {
      place.append(this.#turns.get(place.dataset.turn ?? "")?.element ?? "");
    }
  }
}
