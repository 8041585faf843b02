// What a chat shows before its first message: the choice of an agent and a project.

import { call } from "./api.js";
import { attempt, baseName, byId, el, icon, redraw } from "./dom.js";

export class Start {
  #element = byId("start");
  /** The agent of the chat on screen, once it has one. */
  #settled = "";
  /** The agent whose projects are listed. */
  #listed = "";
  #enter;

  /** @param {(folder: string) => Promise<void>} enter moves the chat to a folder */
  constructor(enter) {
    this.#enter = enter;
    byId("agents").onchange = () => this.#listProjects();
    const folder = /** @type {HTMLInputElement} */ (byId("folder"));
    byId("folder-form").onsubmit = (event) => {
      event.preventDefault();
      attempt(async () => {
        await enter(folder.value.trim());
        folder.value = "";
      });
    };
  }

  get agent() {
    return this.#settled || (/** @type {HTMLInputElement | null} */ (byId("agents").querySelector(":checked"))?.value ?? "");
  }

  /** @param {AgentInfo[]} agents */
  set agents(agents) {
    const last = agents.find(({ name }) => name === localStorage.getItem("agent")) ?? agents[0];
    redraw(byId("agents"), agents, () =>
      agents.map((agent) => el("label", { className: "option" }, el("input", { type: "radio", name: "agent", value: agent.name, checked: agent === last }), agent.label)),
    );
    byId("no-agent").hidden = agents.some(({ name }) => name !== "demo");
    this.#listed = "";
  }

  /**
   * @param {boolean} visible
   * @param {string} [agent] of a chat that exists already
   */
  draw(visible, agent = "") {
    this.#element.hidden = !visible;
    this.#settled = agent;
    byId("agent-choice").hidden = !!agent;
    if (visible) this.#listProjects();
    else this.#listed = "";
  }

  async #listProjects() {
    const { agent } = this;
    if (agent === this.#listed) return;
    this.#listed = agent;
    /** @type {string[]} */
    const folders = await call("/api/projects", { agent }).catch(() => []); // a folder can still be typed
    if (agent !== this.#listed) return;
    redraw(byId("projects"), folders, () =>
      folders.map((folder) =>
        el("button", { title: folder, onclick: () => attempt(() => this.#enter(folder)) }, icon("folder"), el("span", {}, baseName(folder), el("small", {}, el("bdi", {}, folder)))),
      ),
    );
  }
}
