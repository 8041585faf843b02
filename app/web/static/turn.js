// One message and its reply.

import { call } from "./api.js";
import { announce, attempt, el, formatSize, formatTime, icon, redraw, tell } from "./dom.js";
import { Markdown } from "./markdown.js";

/**
 * @typedef {object} Sender
 * @property {(text: string, how?: "aside") => void} command sends a message to the chat. One sent aside does not scroll.
 * @property {Map<string, "in view" | "aside">} sent the messages that this tab sent, by id
 */

/** @type {Record<string, string>} */
const outcomes = { waiting: "Waiting…", working: "Working…", error: "Ended with an error" };

export class TurnView {
  #parts = el("div", { className: "parts" });
  #files = el("div", { className: "chips" });
  #outcome = el("p");
  /** @type {((part: Part) => void)[]} */
  #updates = [];
  /** @type {FileLink[]} */
  #links = [];
  #turn;
  #sender;
  open = false;

  /**
   * @param {Turn} turn
   * @param {Sender} sender
   */
  constructor(turn, sender) {
    this.#turn = turn;
    this.#sender = sender;
    const attachments = turn.attachments?.map((name) => el("span", { className: "chip" }, icon("file"), el("span", {}, name)));
    const prompt = el("div", { className: "prompt", title: formatTime(turn.time) }, el("h2", { className: "unseen" }, "You"));
    if (attachments) prompt.append(el("div", { className: "chips" }, attachments));
    if (turn.prompt) prompt.append(el("p", { dir: "auto" }, turn.prompt));
    const reply = el("div", { className: "reply" }, el("h2", { className: "unseen" }, "Reply"), this.#parts, this.#files, this.#outcome);
    this.element = el("article", { className: "turn" }, prompt.childElementCount > 1 && prompt, reply);
  }

  /** @param {Turn} turn with the parts that changed */
  update(turn) {
    for (const part of turn.parts ?? []) (this.#updates[part.index] ??= this.#add(part))(part);
    this.#links = turn.links ?? [];
    redraw(this.#files, this.#links, () =>
      this.#links.map(({ name, path, command }) =>
        el("button", { className: "chip", title: `Download ${path}`, onclick: () => this.#sender.command(command, "aside") }, icon("download"), el("span", {}, name)),
      ),
    );
    const outcome = turn.news ?? outcomes[turn.state] ?? "";
    redraw(this.#outcome, outcome, () => [outcome]);
    if (this.element.dataset.state === turn.state) return;
    const wasOpen = this.open;
    this.open = turn.state === "waiting" || turn.state === "working";
    this.element.dataset.state = turn.state;
    this.element.classList.toggle("open", this.open);
    this.#outcome.className = `outcome ${turn.state}`;
    if (!this.open && (wasOpen || this.#sender.sent.has(turn.id))) {
      const answer = [...this.#parts.querySelectorAll(":scope > .markdown")].at(-1)?.textContent ?? "";
      if (turn.state === "error" && this.#sender.sent.get(turn.id) === "aside") tell(answer);
      else announce(`${outcome || "Reply"}: ${answer.slice(0, 400)}`);
    }
  }

  /**
   * Adds a part's element.
   * @param {Part} first
   * @returns {(part: Part) => void} what fills it
   */
  #add(first) {
    if (first.kind === "text") {
      const markdown = new Markdown((target) => this.#fetchFile(target));
      this.#parts.append(markdown.element);
      return (part) => markdown.edit(part.keep ?? 0, part.blocks ?? []);
    }
    if (first.kind === "aside") {
      this.#parts.appendChild(el("div", { className: "aside" })).dataset.turn = first.id; // the transcript fills it
      return () => {};
    }
    if (first.kind === "thinking") {
      const thought = el("p", { dir: "auto" });
      this.#parts.append(el("details", { className: "step thinking" }, el("summary", {}, icon("think"), "Thinking"), thought));
      return (part) => thought.append(part.text ?? "");
    }
    const element = this.#parts.appendChild(first.kind === "tool" ? el("details", { className: "step tool" }) : el("div", { className: first.kind }));
    if (first.kind === "file" && this.#sender.sent.delete(this.#turn.id)) this.#download(first);
    return (part) => redraw(element, part, () => this.#content(part));
  }

  /** @param {Part} part */
  #content(part) {
    const { title, input, text, state } = part;
    switch (part.kind) {
      case "tool": {
        const mark = state ? icon(state === "done" ? "check" : "close") : el("span", { className: "spinner" });
        const status = el("span", { className: `status ${state ?? ""}`, role: "img", ariaLabel: state ?? "no result yet" }, mark);
        const [verb, ...object] = (title ?? "").split(" ");
        const summary = el("summary", {}, icon("tool"), el("strong", {}, verb), el("code", {}, object.join(" ")), status);
        return [summary, ...[input, text].map((body) => !!body && el("pre", { tabIndex: 0 }, body))];
      }
      case "request":
        return [icon("shield"), el("span", { className: state ? "" : "unanswered" }, `${state ?? "Asked"}: ${title}`, text && ` (${text})`)];
      case "choices":
        return (part.choices ?? []).map(({ label, command, current }) =>
          el("button", { className: "chip", ariaCurrent: String(!!current), onclick: () => this.#sender.command(command) }, current && icon("check"), el("span", {}, label)),
        );
      case "file":
        return [el("button", { onclick: () => this.#download(part) }, icon("download"), el("span", {}, title), el("small", {}, formatSize(part.size ?? 0)))];
      default:
        return [text];
    }
  }

  /** @param {string} target a link's target, which may be percent-encoded or end in a line number */
  #fetchFile(target) {
    const path = target.replace(/^file:\/\//i, "").replace(/(:\d+){1,2}$|#L\d+.*$/, "");
    // The chat may have moved since, and the same relative path would then be another project's file.
    const names = (/** @type {FileLink} */ link) => [link.path, link.path.replaceAll("\\", "/"), link.relative ?? ""].flatMap((name) => [name, encodeURI(name)]);
    const known = this.#links.find((link) => names(link).includes(path.replace(/^\.\//, "")));
    this.#sender.command(known?.command ?? `/get ${path}`, "aside");
  }

  /** @param {Part} part */
  #download(part) {
    attempt(async () => {
      const href = await call(`/api/files/${part.id}`);
      if (href) el("a", { href, download: "" }).click();
      else this.#sender.command(part.input ?? this.#turn.prompt ?? "", "aside");
    });
  }
}
