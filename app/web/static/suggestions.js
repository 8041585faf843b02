// The list of commands that opens above the message box when a slash is typed.

import { byId, el } from "./dom.js";

export class Suggestions {
  #list = byId("commands");
  #box = byId("text");
  /** @type {Promise<Command[]> | undefined} */
  #all;
  /** @type {Command[]} */
  #matches = [];
  #active = 0;
  #typed = "";
  #load;
  #fill;

  /**
   * @param {() => Promise<Command[]>} load
   * @param {(text: string) => void} fill puts a text in the box
   */
  constructor(load, fill) {
    this.#load = load;
    this.#fill = fill;
    this.#list.onmousedown = (event) => event.preventDefault(); // the focus stays in the box
    this.#box.addEventListener("blur", () => this.close());
  }

  /** @param {string} text what the box holds */
  async follow(text) {
    if (!/^\/\/?[^\s/]*$/.test(text)) return this.close();
    const typed = (this.#typed = text.toLowerCase());
    this.#offer([]); // so that Enter cannot pick from the list for an earlier text
    const all = await (this.#all ??= this.#load().catch(() => []));
    if (typed !== this.#typed) return;
    /** @param {Command} match */
    const rank = ({ command }) => [command === typed, command.startsWith(typed), command.includes(typed.slice(1))].indexOf(true);
    this.#offer(all.filter((command) => rank(command) >= 0).sort((a, b) => rank(a) - rank(b)));
  }

  close() {
    this.#typed = "";
    this.#all = undefined;
    this.#offer([]);
  }

  /**
   * @param {KeyboardEvent} event
   * @returns {boolean} whether the key was for the list
   */
  press({ key, shiftKey }) {
    const count = this.#matches.length;
    const command = this.#matches[this.#active];
    if (!count || shiftKey) return false;
    if (key === "ArrowDown" || key === "ArrowUp") this.#activate((this.#active + (key === "ArrowDown" ? 1 : count - 1)) % count);
    else if (key === "Escape") this.close();
    else if (key === "Tab" || (key === "Enter" && command.command !== this.#typed)) this.#pick(command);
    else return false;
    return true;
  }

  /** @param {Command} picked */
  #pick({ command }) {
    this.#fill(`${command} `);
    this.close();
  }

  /** @param {Command[]} matches */
  #offer(matches) {
    this.#matches = matches;
    this.#list.hidden = !matches.length;
    this.#list.replaceChildren(
      ...matches.map((command, i) =>
        el(
          "li",
          { id: `command-${i}`, role: "option", onclick: () => this.#pick(command) },
          el("code", {}, el("strong", {}, command.command), command.usage.slice(command.command.length)),
          el("small", {}, command.about),
        ),
      ),
    );
    this.#activate(0);
  }

  /** @param {number} index */
  #activate(index) {
    this.#active = index;
    [...this.#list.children].forEach((item, i) => (item.ariaSelected = String(i === index)));
    this.#list.children[index]?.scrollIntoView({ block: "nearest" });
    this.#box.setAttribute("aria-activedescendant", this.#list.children[index]?.id ?? "");
  }
}
