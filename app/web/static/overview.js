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
  root.className = "overview";
  root.append(busy.element, terminals.element, idle.element, none);
  return ({ sessions }) => {
    if (!sessions) return;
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
    const kept = new Map(sessions.map(({ id }) => [id, rows.get(id) ?? list.appendChild(el("li"))]));
    for (const [id, row] of rows) if (!kept.has(id)) row.remove();
    rows = kept;
    for (const session of sessions) {
      const row = /** @type {HTMLElement} */ (rows.get(session.id));
      const shown = { ...session, active: formatWhen(session.active) };
      redraw(row, shown, () => drawRow(shown));
    }
  };
  return { element, draw };
}

/** @param {Session} session */
function drawRow({ id, key, title, agent, place, project, untrusted, mode, state, doing, request, queued, active, terminal, closed, changes }) {
  const name = terminal ? title || `${agent} in ${baseName(project ?? "")}` : titleOf({ title });
  const facts = [agent, place, project ? el("span", { title: project }, baseName(project)) : "no project", active];
  const news = [closed ? "Closed" : states[state], doing, queued && `${queued} more in line`].filter(Boolean).join(" · ");
  const stoppable = state === "working" || state === "waiting";
  /** @param {MouseEvent} event */
  const stop = (event) => event.detail > 1 || attempt(() => call("/api/stop", { id }));
  return [
    el(
      "div",
      { className: "row-text" },
      el("h3", {}, key ? el("a", { href: `#chat=${key}` }, name) : name),
      el("p", { className: "facts" }, facts.map((fact) => el("span", {}, fact))),
      (state !== "idle" || !!doing || !!closed) && el("p", { className: `doing state ${state}`, title: news }, news),
    ),
    el(
      "div",
      { className: "actions" },
      !!mode && el("span", { className: `badge ${mode}` }, mode),
      !!project && untrusted && trustButton(project),
      !!changes && el("a", { className: "button small", href: `#view=changes&of=${id}`, ariaLabel: `Changes of ${name}: ${changes}` }, changes),
      !!request && el("a", { className: "button small", href: `#view=overview&request=${request}` }, "Review"),
      stoppable && el("button", { className: "small stop", ariaLabel: `Stop ${name}`, title: terminal ? "Refuses its next step" : "", onclick: stop }, icon("stop"), "Stop"),
    ),
  ];
}
