// The title of what is on screen, and what a person should know about its chat.

import { call } from "./api.js";
import { attempt, baseName, byId, confirmStep, el, redraw } from "./dom.js";

/**
 * @param {string} title
 * @param {ShownChat | undefined} chat
 * @param {string} agent its label
 * @param {boolean} asking a card already asks whether to trust its project
 */
export function drawHeader(title, chat, agent, asking) {
  redraw(byId("title"), title, () => [title]);
  const facts = chat ? `${agent} · ${chat.project ? baseName(chat.project) : "no project"}` : "";
  redraw(byId("subtitle"), facts, () => [facts]);
  byId("subtitle").title = chat?.project ?? "";

  const unasked = chat?.unasked && chat.mode !== "yolo" ? `In every mode, ${agent} ${chat.unasked} without asking.` : "";
  const caveat = chat?.noSandbox ? `Auto, no sandbox. ${chat.noSandbox} ${unasked}` : unasked;
  redraw(byId("unasked"), caveat, () => [caveat]);
  byId("unasked").hidden = !caveat;

  const folder = (chat?.untrusted && !asking && chat.project) || "";
  redraw(byId("untrusted"), folder, () => [el("span", {}, `${baseName(folder)} is not trusted, so its hooks, MCP servers and settings are off.`), trustButton(folder)]);
  byId("untrusted").hidden = !folder;
}

/** @param {string} folder */
export function trustButton(folder) {
  const trust = async () => {
    const effect = `${folder} may then run its own hooks, MCP servers and settings, and language servers may start in it. Trust only code that you would run yourself.`;
    if (await confirmStep(`Trust ${baseName(folder)}?`, effect, "Trust")) await call("/api/trust", { folder });
  };
  return el("button", { className: "small", onclick: () => attempt(trust) }, "Trust…");
}
