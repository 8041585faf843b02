// Every open request, from every chat and channel. One card is on show, and the others are tabs above it.

import { call } from "./api.js";
import { drawCard } from "./card.js";
import { announce, attempt, byId, el, redraw, tell } from "./dom.js";

// When one card takes another's place, its buttons land under the pointer. A click this soon was not meant for them.
const settleMs = 500;

/** @typedef {{request: OpenRequest, card: HTMLElement}} Entry */

export class Requests {
  #section = byId("requests");
  /** @type {Map<string, Entry>} */
  #open = new Map();
  /** @type {Entry | undefined} */
  #shown;
  #chat = "";
  #online = false;
  /** @type {number | undefined} */
  #settling;

  constructor() {
    byId("requests-fold").onclick = () => this.#resize(this.#section.dataset.size === "folded" ? "usual" : "folded");
    byId("requests-enlarge").onclick = () => this.#resize(this.#section.dataset.size === "large" ? "usual" : "large");
    // However slow, the second click of a double click answers nothing.
    byId("cards").addEventListener("click", (event) => event.detail > 1 && /** @type {Element} */ (event.target).closest(".card-foot button") && event.stopPropagation(), true);
  }

  get count() {
    return this.#open.size;
  }

  /** @param {boolean} online */
  set online(online) {
    this.#online = online;
    this.#arm();
  }

  /** @param {string} key of the chat on screen, whose requests come first */
  set chat(key) {
    this.#chat = key;
    const own = this.#inOrder().find(({ request }) => request.chatKey === key);
    if (own) this.#show(own);
  }

  /** Gives back the window, if a card fills it. */
  makeRoom() {
    if (this.#section.dataset.size === "large") this.#resize("usual");
  }

  /** @param {string} folder */
  asksAbout(folder) {
    return [...this.#open.values()].some(({ request }) => request.kind === "trust" && request.paths?.some(({ value }) => value === folder));
  }

  /** @param {Frame} frame */
  update({ open = [], requests = [] }) {
    const hadFocus = this.#shown?.card.contains(document.activeElement);
    for (const [id, { request, card }] of this.#open) {
      // After a restart, a code could name a different request.
      if (open.includes(id) && !requests.some((other) => other.id === id && other.created !== request.created)) continue;
      card.remove();
      this.#open.delete(id);
    }
    let next = this.#shown?.card.isConnected ? this.#shown : undefined;
    for (const request of requests.filter(({ id }) => !this.#open.has(id))) {
      this.#add(request);
      if (next?.request.kind === "trust" && request.kind !== "trust") next = undefined;
      if (this.#section.dataset.size === "folded") this.#resize("usual");
    }
    this.#show(next ?? this.#inOrder()[0]);
    if (hadFocus && !next) (this.#shown?.card ?? byId("text")).focus();
  }

  /**
   * Shows and focuses a request's card, never its button, or says that the request is over.
   * @param {string} id
   */
  reveal(id) {
    const entry = this.#open.get(id);
    if (!entry) return tell("That request is over: it was answered or withdrawn, or it expired.");
    this.#resize("usual");
    this.#show(entry);
    entry.card.focus();
  }

  /** @param {OpenRequest} request */
  #add(request) {
    const card = drawCard(
      request,
      (answer) => attempt(() => call(`/api/requests/${encodeURIComponent(request.id)}`, answer)),
      () => this.#resize("large"),
    );
    card.hidden = true;
    this.#open.set(request.id, { request, card });
    byId("cards").append(card);
    announce(`Waiting for you: ${request.title}`);
  }

  /** No agent waits for a question of trust, so those come last. */
  #inOrder() {
    /** @param {Entry} entry */
    const rank = ({ request }) => (request.kind === "trust" ? 2 : request.chatKey === this.#chat ? 0 : 1);
    return [...this.#open.values()].sort((a, b) => rank(a) - rank(b));
  }

  /** @param {Entry | undefined} entry */
  #show(entry) {
    if (entry !== this.#shown) {
      this.#shown = entry;
      for (const other of this.#open.values()) other.card.hidden = other !== entry;
      this.#section.hidden = !entry;
      if (!entry) this.#resize("usual");
      this.#settle();
    }
    const title = this.count > 1 ? `${this.count} requests wait` : "Waiting for you";
    redraw(byId("requests-title"), title, () => [title]);
    const tabs = this.count > 1 ? this.#inOrder().map(({ request }) => request) : [];
    redraw(byId("request-tabs"), [tabs.map(({ id }) => id), entry?.request.id], () =>
      tabs.map(({ id, title }) => el("button", { className: "chip", title, ariaCurrent: String(id === entry?.request.id), onclick: () => this.reveal(id) }, el("span", {}, title))),
    );
  }

  /**
   * @param {"folded" | "usual" | "large"} size
   * @returns {boolean} whether that is a change
   */
  #resize(size) {
    if (this.#section.dataset.size === size) return false;
    this.#section.dataset.size = size;
    byId("requests-fold").ariaPressed = String(size === "folded");
    byId("requests-enlarge").ariaPressed = String(size === "large");
    this.#settle();
    return true;
  }

  #settle() {
    clearTimeout(this.#settling);
    this.#settling = setTimeout(() => {
      this.#settling = undefined;
      this.#arm();
    }, settleMs);
    this.#arm();
  }

  #arm() {
    for (const button of this.#shown?.card.querySelectorAll(".card-foot button") ?? []) {
      button.ariaDisabled = String(!this.#online || this.#settling !== undefined);
    }
  }
}
