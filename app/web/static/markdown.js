// Draws the Markdown that the server has parsed.

import { attempt, el } from "./dom.js";

// Blocks are grouped, so that the browser can skip the finished parts of a long answer.
const groupBlocks = 40;

export class Markdown {
  element = el("div", { className: "markdown" });
  /** @type {Element[]} */
  #blocks = [];
  #fetchFile;

  /** @param {(target: string) => void} fetchFile is called for a click on a link to a local file */
  constructor(fetchFile) {
    this.#fetchFile = fetchFile;
  }

  /**
   * @param {number} keep how many blocks stay as they are
   * @param {MarkdownNode[]} blocks what follows them
   */
  edit(keep, blocks) {
    for (const block of this.#blocks.splice(keep)) {
      const group = block.parentElement;
      block.remove();
      if (!group?.firstChild) group?.remove();
    }
    for (const node of blocks) {
      if (this.#blocks.length % groupBlocks === 0 || node.continues) {
        this.element.lastElementChild?.previousElementSibling?.classList.add("finished");
        this.element.append(el("div"));
      }
      const block = /** @type {Element} */ (this.#draw(node));
      block.classList.toggle("continues", !!node.continues);
      this.element.lastElementChild?.append(block);
      this.#blocks.push(block);
    }
  }

  /**
   * @param {MarkdownNode} node
   * @returns {Element | string}
   */
  #draw({ tag, text = "", value = "", children = [], continues }) {
    if (!tag) return text;
    const content = [text, ...children.map((child) => this.#draw(child))];
    switch (tag) {
      case "a":
        return this.#link(value, content);
      case "pre":
        return this.#code(text, value, !continues);
      case "ol":
        return el("ol", { start: Number(value) }, content);
      case "li":
        if (!value) return el("li", {}, content);
        return el("li", { className: "task" }, el("input", { type: "checkbox", disabled: true, checked: value === "completed", ariaLabel: "Done" }), content);
      case "thead":
        return el("thead", {}, el("tr", {}, content));
      case "th":
      case "td":
        return el(tag, { className: value }, content);
      case "table":
        return el("div", { className: "table", tabIndex: 0 }, el("table", {}, content));
      default:
        return el(tag, {}, content);
    }
  }

  /**
   * @param {string} target
   * @param {(Element | string)[]} content
   */
  #link(target, content) {
    if (/^(https?:\/\/|mailto:)/i.test(target)) {
      return el("a", { href: target, title: target, target: "_blank", rel: "noopener noreferrer" }, content);
    }
    // A single letter before the colon is a Windows drive, and a dot before it a file with a line number.
    if (/^($|#|[/\\]{2}|(?!file:)[a-z][a-z0-9+-]+:)/i.test(target)) return el("span", {}, content);
    return el("button", { className: "link", title: `Download ${target}`, onclick: () => this.#fetchFile(target) }, content);
  }

  /**
   * @param {string} text
   * @param {string} language
   * @param {boolean} first is false for the later pieces of a long block
   */
  #code(text, language, first) {
    const block = el("div", { className: "code" }, el("pre", {}, el("code", {}, text)));
    if (!first) return block;
    const copy = el("button", { className: "plain" }, "Copy");
    copy.onblur = () => (copy.textContent = "Copy");
    copy.onclick = () =>
      attempt(async () => {
        let whole = text;
        for (let i = this.#blocks.indexOf(block) + 1; i > 0 && this.#blocks[i]?.matches(".continues"); i++) whole += this.#blocks[i].textContent;
        await navigator.clipboard.writeText(whole.replace(/\n$/, ""));
        copy.textContent = "Copied";
      });
    block.prepend(el("div", { className: "code-head" }, el("span", {}, language), copy));
    return block;
  }
}
