// The view "Audit": every recorded decision, latest first.

import { call } from "./api.js";
import { marked } from "./code.js";
import { attempt, baseName, el, formatWhen, redraw } from "./dom.js";

const pauseMs = 150;
const pageSize = 100;

/**
 * @param {HTMLElement} root
 * @returns {Promise<(frame: Frame) => void>}
 */
export default async function open(root) {
  const query = el("input", { type: "search", placeholder: "Search, as in: denied shop push", ariaLabel: "Search the audit" });
  const count = el("p", { className: "caption", role: "status" });
  const list = el("ul", { className: "rows" });
  const more = el("button", { hidden: true }, "Show more");
  let limit = pageSize;
  let asked = 0;

  const search = async () => {
    const turn = ++asked;
    /** @type {{total: number, decisions: Decision[]}} */
    const { total, decisions } = await call("/api/audit", { query: query.value, limit });
    if (turn !== asked) return;
    count.textContent = total ? `${total.toLocaleString()} ${total === 1 ? "decision" : "decisions"}` : query.value ? "No decision has all of those words." : "Nothing has been decided yet.";
    more.hidden = decisions.length < limit || decisions.length === total;
    redraw(list, decisions, () => decisions.map(drawRow));
  };
  /** @type {number | undefined} */
  let timer;
  const searchSoon = () => {
    clearTimeout(timer);
    timer = setTimeout(() => attempt(search), pauseMs);
  };
  query.oninput = () => {
    limit = pageSize;
    searchSoon();
  };
  more.onclick = () => {
    limit += pageSize;
    attempt(search);
  };

  await search();
  root.className = "audit";
  root.append(query, count, list, more);
  query.focus();
  let open = "";
  return (frame) => {
    if (open !== (open = String(frame.open ?? ""))) searchSoon(); // a request may have been answered
  };
}

/** @param {Decision} decision */
function drawRow({ time, what, subject, project, warning, verdict, allowed, by }) {
  const facts = [el("span", { title: new Date(time).toLocaleString() }, formatWhen(time)), project && el("span", { title: project }, baseName(project)), by && el("span", {}, by)];
  return el(
    "li",
    {},
    el(
      "div",
      { className: "row-text" },
      el("h3", {}, marked(what)),
      el("p", { className: "facts" }, facts),
      !!subject && el("pre", {}, marked(subject)),
      !!warning && el("p", { className: "problem" }, marked(warning)),
    ),
    el("span", { className: `badge ${allowed ? "allowed" : "refused"}` }, verdict),
  );
}
