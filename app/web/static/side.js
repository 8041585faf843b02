// The side bar, and the mode switch that it shares with the header.

import { call } from "./api.js";
import { attempt, baseName, byId, confirmStep, el, icon, redraw } from "./dom.js";

const modes = [
  { mode: "manual", label: "Manual", title: "Every request waits for you" },
  { mode: "auto", label: "Auto", title: "Requests inside the project are approved at once" },
  { mode: "yolo", label: "Yolo", title: "The agent asks for nothing" },
];

/**
 * These are buttons, not radios, so that an arrow key cannot loosen the mode in passing.
 * @param {HTMLElement} group
 * @param {string | undefined} current
 * @param {() => Promise<string>} whose gives the chat's key, or "" for all chats
 */
export function drawModes(group, current, whose) {
  /** @param {string} mode */
  const set = async (mode) => {
    const risk = "The agent can then run any command and change any file that you can, without asking.";
    if (mode !== "yolo" || (await confirmStep("Switch to yolo?", risk, "Switch to yolo"))) await call("/api/mode", { chat: await whose(), mode });
  };
  redraw(group, [current], () =>
    modes.map(({ mode, label, title }) => el("button", { className: mode, title, ariaPressed: String(mode === current), onclick: () => attempt(() => set(mode)) }, label)),
  );
}

/**
 * @param {Frame} frame
 * @param {string} shown the key of the chat on screen
 * @param {(agent: string) => string} labelOf
 */
export function drawSide({ chats = [], links = [], mode, otherModes = {} }, shown, labelOf) {
  redraw(byId("chats"), [chats, shown], () =>
    chats.map((chat) => {
      const title = titleOf(chat);
      const state = chat.state === "waiting" ? "waiting for you" : chat.state === "idle" ? undefined : chat.state;
      const facts = el("small", { className: state ? `state ${chat.state}` : "" }, state ?? [labelOf(chat.agent), chat.project && baseName(chat.project)].filter(Boolean).join(" · "));
      return el(
        "li",
        {},
        el("a", { href: `#chat=${chat.key}`, ariaCurrent: String(chat.key === shown) }, el("span", {}, title), facts),
        el("button", { className: "plain", ariaLabel: `Remove ${title}`, title: "Remove", onclick: () => attempt(() => remove(chat)) }, icon("bin")),
      );
    }),
  );
  redraw(byId("links"), links, () =>
    links.filter((link) => !link.local).map(({ label, state, detail }) => el("li", { className: `state ${state}`, title: detail ?? state }, label, el("span", { className: state === "connected" ? "unseen" : "" }, `: ${state}`))),
  );
  const others = Object.entries(otherModes).map(([other, count]) => `${count === 1 ? "1 chat is" : `${count} chats are`} in ${other}.`);
  const news = others.length ? `${others.join(" ")} New chats start in ${mode}.` : "";
  drawModes(byId("all-modes"), news ? undefined : mode, async () => "");
  redraw(byId("other-modes"), news, () => [news]);
  byId("other-modes").className = otherModes.yolo ? "problem" : "";
}

/** @param {{title?: string} | undefined} chat */
export function titleOf(chat) {
  return !chat?.title || chat.title.startsWith("/cd ") ? "New chat" : chat.title;
}

/** @param {Chat} chat */
async function remove(chat) {
  const effect = "This stops the chat and deletes its messages from the page. The agent's own conversation and its files stay.";
  if (await confirmStep("Remove this chat?", effect, "Remove")) await call(`/api/chats/${chat.key}/remove`);
}

/**
 * Opens or closes the side bar where it is a drawer.
 * @param {boolean} open
 */
export function setDrawer(open) {
  if (byId("main").inert === open) return;
  byId("main").inert = open;
  byId("app").classList.toggle("drawer", open);
  byId(open ? "side-close" : "side-open").focus();
}

export function wireDrawer() {
  byId("side-open").onclick = () => setDrawer(true);
  byId("side-close").onclick = () => setDrawer(false);
  byId("app").onclick = ({ target, currentTarget }) => {
    if (target === currentTarget || /** @type {Element} */ (target).closest("#side a")) setDrawer(false);
  };
  addEventListener("keydown", ({ key }) => key === "Escape" && setDrawer(false));
  matchMedia("(max-width: 760px)").onchange = () => setDrawer(false);
}
