// The message box, which shows the draft of the chat on screen.

import { attempt, byId, el, formatSize, icon, redraw, tell } from "./dom.js";
import { Draft } from "./drafts.js";
import { Suggestions } from "./suggestions.js";

/** @typedef {{id: string, text: string, files: File[]}} Message */

export class Composer {
  #form = /** @type {HTMLFormElement} */ (byId("composer"));
  #text = /** @type {HTMLTextAreaElement} */ (byId("text"));
  #draft = new Draft("");
  #drafts = new Map([["", this.#draft]]);
  #suggestions;
  #send;
  /** @type {Limits | undefined} */
  limits;

  /**
   * @param {(chat: string, message: Message) => Promise<void>} send
   * @param {() => Promise<Command[]>} commands lists those of the chat on screen
   */
  constructor(send, commands) {
    this.#send = send;
    this.#suggestions = new Suggestions(commands, (text) => {
      this.#draft.write(text);
      this.#draw();
    });
    this.#wireText();
    this.#wireFiles();
    addEventListener("storage", ({ key }) => {
      for (const draft of this.#drafts.values()) if (draft.storageKey === key && !draft.sending) this.#after(draft.load());
    });
    addEventListener("beforeunload", (event) => {
      if ([...this.#drafts.values()].some(({ unkept, files }) => unkept && files.length)) event.preventDefault();
    });
    this.show("");
  }

  /** @param {string} chat its key; empty for a new one */
  show(chat) {
    this.#draft = this.#draftOf(chat);
    this.#suggestions.close();
    this.#after(this.#draft.settled);
  }

  /** @param {string} chat the key that the new chat has got, and with it the draft */
  begun(chat) {
    const draft = this.#draftOf("");
    draft.moveTo(chat);
    this.#drafts.set(chat, draft).delete("");
  }

  /** @param {string} chat */
  forget(chat) {
    const draft = this.#draftOf(chat);
    draft.write("");
    draft.settled.then(() => draft.detach(draft.files));
    this.#drafts.delete(chat);
  }

  /** @param {string} chat */
  #draftOf(chat) {
    const draft = this.#drafts.get(chat) ?? new Draft(chat);
    this.#drafts.set(chat, draft);
    return draft;
  }

  #wireText() {
    this.#text.oninput = () => {
      this.#draft.write(this.#text.value);
      this.#suggestions.follow(this.#text.value);
      this.#draw();
    };
    this.#text.onkeydown = (event) => {
      // Safari ends a composition before its Enter arrives, and marks that key only with this code.
      if (event.isComposing || event.keyCode === 229) return;
      if (this.#suggestions.press(event)) return event.preventDefault();
      if (event.key !== "Enter" || event.shiftKey) return;
      event.preventDefault();
      this.#form.requestSubmit();
    };
    this.#form.onsubmit = (event) => {
      event.preventDefault();
      this.#suggestions.close();
      this.#after(this.#submit(this.#draft));
    };
  }

  #wireFiles() {
    const picker = /** @type {HTMLInputElement} */ (byId("picker"));
    /** @param {FileList | null} files */
    const attach = (files) => {
      tell("");
      this.#after(this.#draft.attach([...(files ?? [])], this.limits));
      this.#text.focus();
    };
    byId("attach").onclick = () => picker.click();
    picker.onchange = () => {
      attach(picker.files);
      picker.value = "";
    };
    this.#text.onpaste = (event) => {
      // Office programs put a picture of the text beside the text, which is what was meant.
      if (!event.clipboardData?.files.length || event.clipboardData.types.includes("text/rtf")) return;
      event.preventDefault();
      attach(event.clipboardData.files);
    };
    document.ondragover = (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      this.#form.classList.add("dropping");
    };
    document.ondragleave = () => this.#form.classList.remove("dropping");
    document.ondrop = (event) => {
      this.#form.classList.remove("dropping");
      if (!event.dataTransfer?.files.length) return;
      event.preventDefault();
      if (!this.#form.hidden) attach(event.dataTransfer.files);
    };
  }

  /** @param {Draft} draft */
  async #submit(draft) {
    if (draft.sending) return;
    draft.sending = true;
    try {
      const { text } = draft;
      await draft.settled;
      const { id, files } = draft;
      if (!text.trim() && !files.length) return;
      tell("");
      await this.#send(draft.chat, { id, text, files });
      if (files.length) await draft.detach(files);
      // Whatever was typed or attached meanwhile stays.
      if (draft.text.startsWith(text)) draft.write(draft.text.slice(text.length));
    } finally {
      draft.sending = false;
    }
  }

  /**
   * Draws now, and again when some work on a draft has ended.
   * @param {Promise<void>} work
   */
  async #after(work) {
    this.#draw();
    await attempt(() => work);
    this.#draw();
  }

  #draw() {
    const draft = this.#draft;
    this.#form.ariaBusy = draft.sending ? "true" : null;
    if (this.#text.value !== draft.text) this.#text.value = draft.text;
    this.#text.style.height = "auto";
    if (draft.text && this.#text.scrollHeight) this.#text.style.height = `${this.#text.scrollHeight}px`;
    redraw(byId("attached"), [draft.chat, draft.files.map(({ name, size }) => [name, size])], () =>
      draft.files.map((file, i) => {
        const onclick = () => {
          this.#after(draft.detach([draft.files[i]]));
          this.#text.focus();
        };
        const remove = el("button", { type: "button", className: "plain", ariaLabel: `Remove ${file.name}`, onclick }, icon("close"));
        return el("li", { className: "chip" }, icon("file"), el("span", {}, file.name), el("small", {}, formatSize(file.size)), remove);
      }),
    );
  }
}
