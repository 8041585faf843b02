// The view "Changes": what a chat's turns changed, file by file.
// It is served from /views/, so its imports go by way of the parent folder.

import { call } from "../static/api.js";
import { drawDiff, marked } from "../static/code.js";
import { attempt, baseName, el, formatWhen, redraw } from "../static/dom.js";

/** @typedef {{name: string, about: string, lines: DiffLine[]}} ChangedFile */
/**
 * @typedef {object} Changes
 * @property {{id: string, title: string, project: string}[]} chats
 * @property {string} chat
 * @property {{id: string, time: string, files: number, undone: boolean}[]} turns
 * @property {string} turn
 * @property {{heading: string, files: ChangedFile[], uncovered: string[]} | null} diff
 */

/** Files start folded once this many lines are drawn, so that a huge change opens at once. */
const linesAtFirst = 2000;

/**
 * @param {HTMLElement} root
 * @param {string} subject the id of the chat to begin with
 */
export default async function open(root, subject) {
  const [chats, turns] = [el("select", { ariaLabel: "Chat" }), el("select", { ariaLabel: "Turn" })];
  const pickers = el("div", { className: "pickers" }, chats, turns);
  const body = el("div", { className: "files" });
  const wanted = { chat: subject, turn: "" };
  let asked = 0;

  const load = async () => {
    const ask = ++asked;
    /** @type {Changes} */
    const now = await call("/api/views/changes/show", wanted);
    if (ask !== asked) return;
    Object.assign(wanted, { chat: now.chat, turn: now.turn }); // a later turn must not replace the one being read
    pickers.hidden = !now.chats.length;
    turns.hidden = !now.turns.length;
    fill(chats, now.chat, now.chats.map(({ id, title, project }) => [id, `${title || "New chat"} · ${baseName(project)}`]));
    fill(turns, now.turn, [...now.turns.map((turn) => [turn.id, describeTurn(turn)]), ["all", "The whole conversation"]]);
    redraw(body, now.diff, () => drawChanges(now.diff));
  };
  chats.onchange = () => {
    Object.assign(wanted, { chat: chats.value, turn: "" });
    attempt(load);
  };
  turns.onchange = () => {
    wanted.turn = turns.value;
    attempt(load);
  };
  await load();
  root.className = "changes";
  root.append(pickers, body);
  let seen = 0;
  return (/** @type {Frame} */ { chat, revision = 0 }) => {
    if (chat === "changes" && seen !== (seen = revision)) attempt(load);
  };
}

/** @param {Changes["turns"][number]} turn */
function describeTurn({ time, files, undone }) {
  return `${formatWhen(time)} · ${files} ${files === 1 ? "file" : "files"}${undone ? " · undone" : ""}`;
}

/**
 * @param {HTMLSelectElement} select
 * @param {string} chosen
 * @param {string[][]} options each a value and its label
 */
function fill(select, chosen, options) {
  redraw(select, options, () => options.map(([value, label]) => el("option", { value }, label)));
  select.value = chosen;
}

/** @param {Changes["diff"]} diff */
function drawChanges(diff) {
  if (!diff) return [el("p", { className: "empty" }, "No changes yet. When a turn changes files, they appear here.")];
  let drawn = 0;
  return [
    el("h2", { role: "status" }, diff.heading),
    ...diff.files.map((file) => drawFile(file, (drawn += file.lines.length) <= linesAtFirst)),
    ...diff.uncovered.map((name) => drawFile({ name, about: "too large, unreadable or ignored", lines: [] }, false)),
  ];
}

/**
 * @param {ChangedFile} file
 * @param {boolean} unfolded
 */
function drawFile({ name, about, lines }, unfolded) {
  const title = [el("span", {}, marked(name)), el("small", {}, marked(about))];
  if (!lines.length) return el("div", { className: "file" }, el("p", {}, title));
  const details = el("details", { className: "file", open: unfolded }, el("summary", {}, title));
  const draw = () => details.open && details.childElementCount === 1 && details.append(drawDiff(lines));
  details.ontoggle = draw;
  draw();
  return details;
}
