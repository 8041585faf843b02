// Every open request, from every chat and channel.

import { call } from "./api.js";
import { drawCard } from "./card.js";
import { announce, attempt, byId, tell } from "./dom.js";

// When cards come or go, another Approve can land under the pointer. A click this soon was not meant for it.
const settleMs = 500;

export class Requests {
  #list = byId("cards");
  /** @type {Map<string, {created: string, card: HTMLElement}>} */
  #open = new Map();
  #online = false;
  /** @type {number | undefined} */
  #settling;

  get count() {
    return this.#open.size;
  }

  /** @param {boolean} online */
  set online(online) {
    if (online === this.#online) return;
    this.#online = online;
    this.#arm();
  }

  /** @param {Frame} frame */
  update({ open = [], requests = [] }) {
    let moved = false;
    for (const [id, { created, card }] of this.#open) {
      // After a restart, a code could name a different request.
      if (open.includes(id) && !requests.some((request) => request.id === id && request.created !== created)) continue;
      if (card.contains(document.activeElement)) byId("text").focus();
      card.remove();
      this.#open.delete(id);
      moved = true;
    }
    for (const request of requests.filter(({ id }) => !this.#open.has(id))) {
      const card = drawCard(request, (answer) => attempt(() => call(`/api/requests/${encodeURIComponent(request.id)}`, answer)));
      this.#open.set(request.id, { created: request.created, card });
      this.#list.append(card);
      announce(`Waiting for you: ${request.title}`);
      moved = true;
    }
    if (!moved) return;
    byId("requests").hidden = !this.count;
    byId("requests-title").textContent = this.count === 1 ? "Waiting for you" : `${this.count} requests are waiting for you`;
    clearTimeout(this.#settling);
    this.#settling = setTimeout(() => {
      this.#settling = undefined;
      this.#arm();
    }, settleMs);
    this.#arm();
  }

  #arm() {
    for (const button of this.#list.querySelectorAll("button")) {
      button.ariaDisabled = String(!this.#online || (this.#settling !== undefined && button.matches(".allow")));
    }
  }

  /**
   * Focuses a request's card, never its button, or says that the request is over.
   * @param {string} id
   */
  reveal(id) {
    const card = this.#open.get(id)?.card;
    if (!card) return tell("That request is over: it was answered or withdrawn, or it expired.");
    card.focus({ preventScroll: true });
    card.scrollIntoView({ block: "start" });
  }
}
