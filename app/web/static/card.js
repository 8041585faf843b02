// The card of one open request. Only its middle scrolls, so the warning and the buttons are always in view.

import { coloured, drawDiff, marked } from "./code.js";
import { el, formatTime, icon } from "./dom.js";
import { Markdown } from "./markdown.js";
import { folders, question } from "./question.js";

/** @typedef {{verdict: string, reason?: string, choices?: string[][]}} Answer */

/** @type {Record<string, string>} */
const refusals = { trust: "Not now", questions: "Decline", plan: "Reject" };
/** @type {Record<string, {prompt: string, send: string}>} */
const reasons = {
  permission: { prompt: "Or say what to do instead", send: "Deny and say why" },
  plan: { prompt: "Or say what to change", send: "Ask for changes" },
};

/**
 * @param {OpenRequest} request
 * @param {(answer: Answer) => void} answer
 * @param {() => boolean} enlarge gives the card more room, if there is any
 */
export function drawCard(request, answer, enlarge) {
  const { id, kind, warning, paths = [], questions = [] } = request;
  const fields = kind === "trust" ? [folders(paths)] : questions.map((q, i) => question(q, `${id}-${i}`));
  const title = el("h3", { id: `title-${id}` }, marked(request.title));
  const top = el(
    "div",
    { className: "card-top" },
    el("div", { className: "card-head" }, icon("shield"), title, el("code", { title: "The request's code" }, id)),
    origin(request),
    !!warning && el("p", { className: "warning" }, icon("warn"), el("span", {}, el("strong", {}, "Careful: "), marked(warning))),
  );
  const middle = scrolling(el("div", { className: "card-content" }, content(request), fields.map(({ element }) => element)), enlarge);
  const card = el("article", { id: `request-${id}`, className: `card ${kind}${warning ? " risky" : ""}`, tabIndex: -1 }, top, middle, footer(request, fields, answer));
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
  return el("p", { className: "facts" }, facts.map((fact) => fact && el("span", {}, fact)));
}

/** @param {OpenRequest} request */
function content({ kind, command, host, paths = [], detail, plan, diff }) {
  const markdown = plan && new Markdown();
  markdown?.edit(0, plan ?? []);
  return [
    command && el("pre", { className: "command" }, coloured(command)),
    !!host && el("p", { className: "paths" }, marked(host)),
    kind !== "trust" && paths.length > 0 && el("ul", { className: "paths" }, paths.map(({ label }) => el("li", {}, marked(label)))),
    !!detail && el("p", { className: "detail" }, marked(detail)),
    markdown?.element,
    diff && drawDiff(diff),
  ];
}

/**
 * Lets content scroll, and says so for as long as some of it lies below.
 * @param {HTMLElement} content
 * @param {() => boolean} enlarge
 */
function scrolling(content, enlarge) {
  const body = el("div", { className: "card-body", role: "group", ariaLabel: "The request" }, content);
  const more = el("button", { className: "more", hidden: true, tabIndex: -1 }, icon("down"), "More below");
  more.onclick = () => enlarge() || body.scrollBy(0, body.clientHeight * 0.85);
  const look = () => {
    more.hidden = body.scrollHeight - body.scrollTop - body.clientHeight < 4;
    body.tabIndex = body.scrollHeight > body.clientHeight ? 0 : -1;
  };
  body.onscroll = look;
  const sizes = new ResizeObserver(look);
  sizes.observe(body);
  sizes.observe(content);
  return el("div", { className: "card-middle" }, body, more);
}

/**
 * @param {OpenRequest} request
 * @param {import("./question.js").Field[]} fields
 * @param {(answer: Answer) => void} answer
 */
function footer({ kind, warning, approvals }, fields, answer) {
  const problem = el("p", { className: "problem", role: "alert" });
  /** @param {string} verdict */
  const allow = (verdict) => {
    const unanswered = fields.find((field) => !field.chosen().length);
    problem.textContent = unanswered ? (kind === "trust" ? "Tick at least one folder." : "Answer every question.") : "";
    if (unanswered) unanswered.element.querySelector(/** @type {"input"} */ ("input:not([hidden])"))?.focus();
    else answer({ verdict, choices: fields.length ? fields.map((field) => field.chosen()) : undefined });
  };
  const yes = approvals.map(({ verdict, label }, i) =>
    el("button", { className: `allow ${i ? "" : warning ? "danger" : "primary"}`, title: label, onclick: () => allow(verdict) }, el("span", {}, label)),
  );

  const wording = reasons[kind];
  const refusal = refusals[kind] ?? "Deny";
  const reason = el("input", { type: "text", placeholder: wording?.prompt, ariaLabel: wording?.prompt });
  const no = el("button", { className: "deny", onclick: () => answer({ verdict: "deny", reason: reason.value.trim() }) }, refusal);
  // Words reach the agent only with a refusal, so nothing may approve while there are any.
  reason.oninput = () => {
    const typed = !!reason.value.trim();
    for (const button of yes) button.disabled = typed;
    no.textContent = typed ? wording.send : refusal;
    no.classList.toggle("primary", typed);
  };
  reason.onkeydown = (event) => {
    if (event.key === "Enter" && !event.isComposing && reason.value.trim()) no.click();
  };
  return el("div", { className: "card-foot" }, problem, el("div", { className: "actions" }, yes, el("div", { className: "refusal" }, wording && reason, no)));
}
