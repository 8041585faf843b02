// The card of one open request.

import { el, formatTime, icon } from "./dom.js";

/** @typedef {{verdict: string, reason?: string, choices?: string[][]}} Answer */

/** @type {Record<string, [yes: string, no: string]>} */
const buttonLabels = { trust: ["Trust", "Not now"], questions: ["Answer", "Decline"], plan: ["Accept plan", "Reject"] };

/**
 * @param {OpenRequest} request
 * @param {(answer: Answer) => void} answer
 */
export function drawCard(request, answer) {
  const { id, kind, warning, command, diff, detail, paths = [], questions = [] } = request;
  const groups = kind === "trust" ? [folders(paths)] : questions.map((question, i) => ask(question, `${id}-${i}`));
  const problem = el("p", { className: "problem", role: "alert" });
  const reason = el("input", { type: "text", placeholder: "Reason (optional)", ariaLabel: "Reason for refusing" });

  /** @param {string} verdict */
  const allow = (verdict) => {
    const choices = groups.map(chosen);
    const unanswered = groups[choices.findIndex((list) => !list.length)];
    problem.textContent = unanswered ? (kind === "trust" ? "Tick at least one folder." : "Answer every question.") : "";
    if (unanswered) unanswered.querySelector("input")?.focus();
    else answer({ verdict, choices: groups.length ? choices : undefined });
  };
  const deny = () => answer({ verdict: "deny", reason: reason.value.trim() });
  reason.onkeydown = (event) => {
    if (event.key === "Enter" && !event.isComposing) deny();
  };

  const [yes, no] = buttonLabels[kind] ?? ["Approve", "Deny"];
  const title = el("h3", { id: `title-${id}` }, marked(request.title));
  const card = el(
    "article",
    { id: `request-${id}`, className: warning ? "card risky" : "card", tabIndex: -1 },
    el("div", { className: "card-head" }, icon("shield"), title, el("code", { title: "The request's code" }, id)),
    origin(request),
    !!warning && el("p", { className: "warning" }, icon("warn"), el("span", {}, el("strong", {}, "Careful: "), marked(warning))),
    !!command && el("pre", { className: "command" }, marked(command)),
    kind !== "trust" && paths.length > 0 && el("ul", { className: "paths" }, paths.map(({ label }) => el("li", {}, marked(label)))),
    !!detail && el("p", { className: "detail" }, marked(detail)),
    !!diff && el("pre", { className: "diff" }, colour(diff)),
    groups,
    problem,
    el(
      "div",
      { className: "actions" },
      el("button", { className: `allow ${warning ? "danger" : "primary"}`, onclick: () => allow("allow") }, yes),
      request.canRemember && el("button", { className: "allow", onclick: () => allow("allow-for-chat") }, "Approve for this chat"),
      el("button", { className: "deny", onclick: deny }, no),
      (kind === "permission" || kind === "plan") && reason,
    ),
  );
  card.setAttribute("aria-labelledby", title.id);
  return card;
}

/** @param {OpenRequest} request */
function origin({ agent, channel, chatTitle, chatKey, project, expires }) {
  const chat = chatTitle ? `“${chatTitle}”` : "a chat";
  const facts = [
    agent,
    channel && (chatKey ? el("a", { href: `#chat=${chatKey}` }, chat) : `${chat} on ${channel}`),
    project,
    expires && `expires ${formatTime(expires)}`,
  ];
  return el("p", { className: "origin" }, facts.map((fact) => fact && el("span", {}, fact)));
}

/**
 * Highlights the hidden characters that the server has spelled out.
 * @param {string} text
 */
function marked(text) {
  return text.split(/(<U\+[0-9A-F]{4,6}>)/).map((piece, i) => (i % 2 ? el("mark", { title: "A hidden character" }, piece) : piece));
}

/**
 * Makes one element for each run of like lines.
 * @param {string} diff
 */
function colour(diff) {
  /** @type {{kind: string, text: string}[]} */
  const runs = [];
  /** @type {Record<string, string>} */
  const kinds = { "+": "added", "-": "removed", "@": "hunk" };
  diff.split(/(?<=\n)/).forEach((line, i) => {
    const kind = i < 2 && /^(---|\+\+\+) /.test(line) ? "hunk" : (kinds[line[0]] ?? "");
    const last = runs.at(-1);
    if (last?.kind === kind) last.text += line;
    else runs.push({ kind, text: line });
  });
  return runs.map(({ kind, text }) => el("span", { className: kind }, marked(text)));
}

/**
 * @param {Offer} offer
 * @param {Partial<HTMLInputElement>} input
 */
function option({ value, label, description }, input) {
  return el("label", { className: "option" }, el("input", { ...input, value }), el("span", {}, marked(label), !!description && el("small", {}, marked(description))));
}

/** @param {Offer[]} paths */
function folders(paths) {
  const legend = el("legend", {}, "Folders to trust");
  return el("fieldset", {}, legend, paths.map((path) => option(path, { type: "checkbox", checked: true })));
}

/**
 * A question takes its options or free text, so choosing one clears the other.
 * @param {Question} question
 * @param {string} name
 */
function ask({ text, multi, options = [] }, name) {
  const label = options.length ? "Or your own answer" : "Your answer";
  const own = el("input", { type: "text", placeholder: label, ariaLabel: label });
  const group = el("fieldset", {}, el("legend", {}, marked(text)), options.map((offer) => option(offer, { type: multi ? "checkbox" : "radio", name })), own);
  group.oninput = ({ target }) => {
    if (target !== own) own.value = "";
    else for (const input of group.querySelectorAll("input")) input.checked = false;
  };
  return group;
}

/** @param {HTMLFieldSetElement} group */
function chosen(group) {
  return [...group.querySelectorAll("input")].filter((input) => (input.type === "text" ? input.value.trim() : input.checked)).map((input) => input.value);
}
