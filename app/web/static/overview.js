// The view "Overview": every chat on every channel, and the agents that run in a terminal.

import { call } from "./api.js";
import { attempt, baseName, el, formatWhen, icon, redraw } from "./dom.js";
import { trustButton } from "./header.js";
import { titleOf } from "./side.js";

/** @type {Record<string, string>} */
const states = { idle: "Idle", working: "Working", waiting: "Waiting for you", stopping: "Stopping" };

/** @type {OpenView} */
export default function open(root) {
  const [busy, terminals, idle] = ["At work", "In a terminal", "Idle"].map(section);
  const none = el("p", { className: "empty", hidden: true }, "No chat has begun yet. Chats from this page and from your phone appear here, and so do terminal sessions that have the hooks.");
  const older = el("a", { className: "button", href: "#view=overview&of=all", hidden: true });
  root.className = "overview";
  root.append(busy.element, terminals.element, idle.element, older, none);
  return ({ sessions, unlisted }) => {
    if (!sessions) return;
    older.hidden = !unlisted;
    older.textContent = `Show ${unlisted} older ${unlisted === 1 ? "chat" : "chats"}`;
    none.hidden = sessions.length > 0;
    busy.draw(sessions.filter(({ terminal, state }) => !terminal && state !== "idle"));
    terminals.draw(sessions.filter(({ terminal }) => terminal));
    idle.draw(sessions.filter(({ terminal, state }) => !terminal && state === "idle"));
  };
}

/** @param {string} title */
function section(title) {
  const list = el("ul", { className: "rows" });
  const element = el("section", { hidden: true }, el("h2", { className: "caption" }, title), list);
  /** @type {Map<string, HTMLElement>} */
  let rows = new Map();
  /** @param {Session[]} sessions */
  const draw = (sessions) => {
    element.hidden = !sessions.length;
    // A row keeps its place while it is in this list, so that no other chat's Stop comes under the pointer.
    const kept = new Map(sessions.map(({ id }) => [id, rows.get(id) ?? list.appendChild(emptyRow())]));
    for (const [id, row] of rows) if (!kept.has(id)) row.remove();
    rows = kept;
    for (const session of sessions) drawRow(/** @type {HTMLElement} */ (rows.get(session.id)), session);
  };
  return { element, draw };
}

function emptyRow() {
  return el("li", {}, el("div", { className: "row-text" }, el("h3"), el("p", { className: "facts" }), el("p")), el("div", { className: "actions" }));
}

/**
 * Each part is drawn by itself, so that a step which comes between pressing and releasing Stop does not swallow the click.
 * @param {HTMLElement} row
 * @param {Session} session
 */
function drawRow(row, { id, key, title, agent, place, project, untrusted, mode, state, doing, request, queued, active, terminal, closed, changes }) {
  const [text, actions] = row.children;
  const [heading, facts, status] = text.children;
  const name = terminal ? title || `${agent} in ${baseName(project ?? "")}` : titleOf({ title });
  redraw(heading, [name, key], () => [key ? el("a", { href: `#chat=${key}` }, name) : name]);

  const when = formatWhen(active);
  redraw(facts, [agent, place, project, when], () => [
    el("span", {}, agent),
    el("span", {}, place),
    el("span", { title: project ?? "" }, project ? baseName(project) : "no project"),
    el("span", {}, when),
  ]);

  const news = [closed ? "Closed" : states[state], doing, queued && `${queued} more in line`].filter(Boolean).join(" · ");
  Object.assign(status, { className: `doing state ${state}`, title: news, hidden: news === states.idle });
  redraw(status, news, () => [news]);

  const stoppable = state === "working" || state === "waiting";
  /** @param {MouseEvent} event */
  const stop = (event) => event.detail > 1 || attempt(() => call("/api/stop", { id }));
  redraw(actions, [name, mode, project, untrusted, changes, request, stoppable], () => [
    !!mode && el("span", { className: `badge ${mode}` }, mode),
    !!project && !!untrusted && trustButton(project),
    !!changes && el("a", { className: "button small", href: `#view=changes&of=${id}`, ariaLabel: `Changes of ${name}: ${changes}` }, changes),
    !!request && el("a", { className: "button small", href: `#view=overview&request=${request}` }, "Review"),
    stoppable && el("button", { className: "small stop", ariaLabel: `Stop ${name}`, title: terminal ? "Refuses its next step" : "", onclick: stop }, icon("stop"), "Stop"),
  ]);
}
