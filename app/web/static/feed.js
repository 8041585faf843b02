// The live connection to the app.

import { call, meet, part, SignedOut } from "./api.js";

const retryMs = 1500;
const probeMs = 5000;

/** @typedef {"online" | "offline" | "silent" | "signed-out"} FeedState */

export class Feed {
  /** @type {WebSocket | undefined} */
  #socket;
  #chat = "";
  #heard = true;
  #on;

  /** @param {{hello(hello: Hello): void, frame(frame: Frame): void, state(state: FeedState): void}} on */
  constructor(on) {
    this.#on = on;
    // An open socket says nothing of a frozen app, so we ask for a frame now and then.
    setInterval(() => {
      if (this.#socket?.readyState !== WebSocket.OPEN || document.hidden) return;
      if (!this.#heard) on.state("silent");
      this.#heard = false;
      this.#socket.send(this.#chat);
    }, probeMs);
  }

  /** Connects, and does so again whenever the connection ends. */
  async connect() {
    const retry = () => {
      part();
      this.#on.state("offline");
      setTimeout(() => this.connect(), retryMs);
    };
    let pass;
    try {
      pass = await meet();
      this.#on.hello(await call("/api/hello"));
    } catch (error) {
      part();
      return error instanceof SignedOut ? this.#on.state("signed-out") : retry();
    }
    const socket = (this.#socket = new WebSocket(`ws://${location.host}/api/feed`, ["page", pass]));
    socket.onopen = () => socket.send(this.#chat);
    socket.onclose = retry;
    socket.onmessage = ({ data }) => {
      this.#heard = true;
      this.#on.state("online");
      this.#on.frame(JSON.parse(data));
    };
  }

  /** @param {string} chat the key of the chat whose turns the frames should carry, or the place of a view */
  follow(chat) {
    if (chat === this.#chat) return;
    this.#chat = chat;
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(chat);
  }
}
