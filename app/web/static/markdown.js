// Draws the Markdown that the server has parsed.

import { coloured } from "./code.js";
import { attempt, el, morph } from "./dom.js";

// Blocks are grouped, so that the browser can skip the finished parts of a long answer.
const groupBlocks = 40;

export class Markdown {
  element = el("div", { className: "markdown" });
  /** @type {Element[]} */
  #blocks = [];
  #fetchFile;

  /** @param {(target: string) => void} [fetchFile] is called for a click on a link to a local file, which is otherwise plain text */
  constructor(fetchFile) {
    this.#fetchFile = fetchFile;
  }

  /**
   * Changes blocks in place where it can, so that a click, a selection or a sideways scroll in one survives its growing.
   * @param {number} keep how many blocks stay as they are
   * @param {MarkdownNode[]} blocks what follows them
   */
  edit(keep, blocks) {
    for (const block of this.#blocks.splice(keep + blocks.length)) {
      const group = block.parentElement;
      block.remove();
      if (!group?.firstChild) group?.remove();
    }
    blocks.forEach((node, i) => {
      const [old, block] = [this.#blocks[keep + i], /** @type {Element} */ (this.#draw(node))];
      if (old) return void (this.#blocks[keep + i] = morph(old, block));
      if (this.#blocks.length % groupBlocks === 0 || node.continues) {
        this.element.lastElementChild?.previousElementSibling?.classList.add("finished");
        this.element.append(el("div"));
      }
      this.element.lastElementChild?.append(block);
      this.#blocks.push(block);
    });
  }

  /**
   * @param {MarkdownNode} node
   * @returns {Element | string}
   */
  #draw(node) {
    if (!node.tag) return node.text ?? "";
    const element = this.#element(node.tag, node);
    if (node.continues) element.classList.add("continues");
    return element;
  }

  /**
   * @param {keyof HTMLElementTagNameMap} tag
   * @param {MarkdownNode} node
   */
  #element(tag, { text = "", value = "", children = [], spans = [], continues }) {
    const content = [text, ...children.map((child) => this.#draw(child))];
    switch (tag) {
      case "a":
        return this.#link(value, content);
      case "pre":
        return el("div", { className: "code" }, !continues && this.#codeHead(value), el("pre", {}, el("code", {}, coloured(spans))));
      case "ol":
        return el("ol", { start: Number(value) }, content);
      case "li":
        if (!value) return el("li", {}, content);
        return el("li", { className: "task" }, el("input", { type: "checkbox", disabled: true, defaultChecked: value === "completed", ariaLabel: "Done" }), content);
      case "thead":
        return el("thead", {}, el("tr", {}, content));
      case "th":
      case "td": {
        const cell = el(tag, { className: value }, content);
        if (cell.textContent.length > 30) cell.classList.add("prose");
        return cell;
      }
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
    const fetchFile = this.#fetchFile;
    // A single letter before the colon is a Windows drive, and a dot before it a file with a line number.
    if (!fetchFile || /^($|#|[/\\]{2}|(?!file:)[a-z][a-z0-9+-]+:)/i.test(target)) return el("span", { title: target }, content);
    return el("button", { className: "link", title: `Download ${target}`, onclick: () => fetchFile(target) }, content);
  }

  /** @param {string} language */
  #codeHead(language) {
    const copy = el("button", { className: "plain copy keeps-content" }, "Copy");
    copy.onblur = () => (copy.textContent = "Copy");
    copy.onclick = () =>
      attempt(async () => {
        const pieces = [...this.element.querySelectorAll(".code")];
        const first = pieces.findIndex((piece) => piece.contains(copy));
        const end = pieces.findIndex((piece, i) => i > first && !piece.matches(".continues"));
        const text = pieces.slice(first, end < 0 ? undefined : end).map((piece) => piece.lastElementChild?.textContent).join("");
        await navigator.clipboard.writeText(text.replace(/\n$/, ""));
        copy.textContent = "Copied";
      });
    return el("div", { className: "code-head" }, el("span", {}, language), copy);
  }
}
