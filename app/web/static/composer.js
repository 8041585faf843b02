// The message box and its attachments.

import { attempt, byId, el, formatSize, icon, tell } from "./dom.js";

export class Composer {
  #form = /** @type {HTMLFormElement} */ (byId("composer"));
  #text = /** @type {HTMLTextAreaElement} */ (byId("text"));
  /** @type {File[]} */
  #files = [];
  /** Stays the same until the draft changes, so that trying again after a lost answer runs nothing twice. */
  #id = "";
  /** @type {Limits | undefined} */
  limits;

  /** @param {(id: string, text: string, files: File[]) => Promise<void>} send */
  constructor(send) {
    const picker = /** @type {HTMLInputElement} */ (byId("picker"));
    this.#text.value = sessionStorage.getItem("draft") ?? "";
    addEventListener("pagehide", () => sessionStorage.setItem("draft", this.#text.value));
    this.#text.oninput = () => this.#changed();
    this.#text.onkeydown = (event) => {
      // Safari ends a composition before its Enter arrives, and marks that key only with this code.
      if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
      event.preventDefault();
      this.#form.requestSubmit();
    };
    this.#form.onsubmit = (event) => {
      event.preventDefault();
      attempt(() => this.#submit(send));
    };

    byId("attach").onclick = () => picker.click();
    picker.onchange = () => {
      this.#attach(picker.files);
      picker.value = "";
    };
    this.#text.onpaste = (event) => {
      // Office programs put a picture of the text beside the text, which is what was meant.
      if (!event.clipboardData?.files.length || event.clipboardData.types.includes("text/rtf")) return;
      event.preventDefault();
      this.#attach(event.clipboardData.files);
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
      this.#attach(event.dataTransfer.files);
    };
    this.#changed();
  }

  /** @param {(id: string, text: string, files: File[]) => Promise<void>} send */
  async #submit(send) {
    const [text, files] = [this.#text.value, this.#files];
    if (this.#form.ariaBusy || (!text.trim() && !files.length)) return;
    tell("");
    this.#form.ariaBusy = "true";
    try {
      await send(this.#id, text, files);
    } finally {
      this.#form.ariaBusy = null;
    }
    // Whatever was typed or attached meanwhile stays.
    if (this.#text.value.startsWith(text)) this.#text.value = this.#text.value.slice(text.length);
    this.#setFiles(this.#files.filter((file) => !files.includes(file)));
  }

  /** @param {FileList | null} added */
  #attach(added) {
    const files = [...this.#files, ...(added ?? [])];
    const refusal = this.limits?.count ? refuse(files, this.limits) : "";
    tell(refusal);
    if (!refusal) this.#setFiles(files);
    this.#text.focus();
  }

  /** @param {File[]} files */
  #setFiles(files) {
    this.#files = files;
    const chips = files.map((file) => {
      const onclick = () => {
        this.#setFiles(files.filter((other) => other !== file));
        this.#text.focus();
      };
      const remove = el("button", { type: "button", className: "plain", ariaLabel: `Remove ${file.name}`, onclick }, icon("close"));
      return el("li", { className: "chip" }, icon("file"), el("span", {}, file.name), el("small", {}, formatSize(file.size)), remove);
    });
    byId("attached").replaceChildren(...chips);
    this.#changed();
  }

  #changed() {
    this.#id = crypto.randomUUID();
    this.#text.style.height = "auto";
    if (this.#text.value && this.#text.scrollHeight) this.#text.style.height = `${this.#text.scrollHeight}px`;
  }
}

/**
 * Says at once what the app would refuse after the upload.
 * @param {File[]} files
 * @param {Limits} limits
 */
function refuse(files, limits) {
  const large = files.find((file) => file.size > limits.file);
  if (large) return `${large.name} is over the limit of ${formatSize(limits.file)} for one file. Name its path in the message instead.`;
  if (files.length <= limits.count && files.reduce((sum, file) => sum + file.size, 0) <= limits.total) return "";
  return `A message can carry ${limits.count} files and ${formatSize(limits.total)} at most. Send fewer at once.`;
}
