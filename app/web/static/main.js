// Wires the page together. The address's fragment says what is on screen: chat=KEY, new, view=NAME or request=ID.

import { call, needApp, pair } from "./api.js";
import { Composer } from "./composer.js";
import { attempt, byId, el, redraw, tell } from "./dom.js";
import { Feed } from "./feed.js";
import { Requests } from "./requests.js";
import { drawModes, drawSide, wireDrawer } from "./side.js";
import { Transcript } from "./transcript.js";

const connectionNews = {
  offline: "Not connected to linco-tray, so this may be out of date. Trying again. If the app has quit or stopped serving the page, choose Open test page in the tray.",
  silent: "linco-tray is not answering, so this may be out of date.",
};

const linkWasSpent = await pair();

/** @type {Hello} */
let hello = { agents: [], views: [] };
/** @type {Frame | undefined} */
let latest;
/** The key of the chat on screen; empty for a new one. */
let shown = "";
/** @type {Hello["views"][number] | undefined} */
let view;

const sent = new Set();
const transcript = new Transcript({ sent, command: (text) => attempt(() => send(crypto.randomUUID(), text, [])) });
const requests = new Requests();
const composer = new Composer(send);
const feed = new Feed({ hello: onHello, frame: onFrame, state: onState });

wireDrawer();
byId("banner-close").onclick = () => tell("");
byId("stop").onclick = () => {
  byId("text").focus();
  attempt(() => call(`/api/chats/${shown}/stop`));
};
addEventListener("hashchange", () => {
  tell("");
  route();
});
// aria-disabled keeps a button focusable, which leaves it to us to ignore the click.
addEventListener("click", (event) => /** @type {Element} */ (event.target).closest("[aria-disabled=true]") && event.stopPropagation(), true);
feed.connect();

/** @param {Hello} news */
function onHello(news) {
  hello = news;
  const last = hello.agents.find(({ name }) => name === localStorage.getItem("agent")) ?? hello.agents[0];
  redraw(byId("agents"), hello.agents, () =>
    hello.agents.map((agent) => el("label", { className: "option" }, el("input", { type: "radio", name: "agent", value: agent.name, checked: agent === last }), agent.label)),
  );
  byId("no-agent").hidden = hello.agents.some(({ name }) => name !== "demo");
  redraw(byId("views"), hello.views, () => hello.views.map(({ name, label }) => el("li", {}, el("a", { href: `#view=${name}` }, label))));
}

/** @param {import("./feed.js").FeedState} state */
function onState(state) {
  const connection = byId("connection");
  if (connection.dataset.state === state) return;
  connection.dataset.state = state;
  requests.online = state === "online";
  byId("app").hidden = state === "signed-out";
  byId("locked").hidden = state !== "signed-out";
  if (state === "signed-out") {
    if (linkWasSpent) byId("locked-title").textContent = "This link was already used, or is too old";
    return;
  }
  connection.className = `state ${state === "online" ? "connected" : "offline"}`;
  connection.textContent = state === "online" ? "Connected to the app" : "Not connected to the app";
  byId("offline").hidden = state === "online";
  byId("offline").textContent = state === "online" ? "" : connectionNews[state];
}

/** @param {Frame} frame */
function onFrame(frame) {
  const first = !latest;
  latest = frame;
  composer.limits = frame.limits;
  requests.update(frame);
  if (frame.chat === shown) transcript.update(frame);
  if (first) return route();
  if (shown && frame.chat === shown && !frame.chats?.some(({ key }) => key === shown)) show(""); // it was removed
  draw();
}

function route() {
  if (!latest) return;
  const place = new URLSearchParams(location.hash.slice(1));
  const request = place.get("request");
  const wanted = latest.requests?.find(({ id }) => id === request)?.chatKey ?? place.get("chat") ?? shown;
  view = hello.views.find(({ name }) => name === place.get("view"));
  show(view || place.has("new") ? "" : wanted || (latest.chats?.[0]?.key ?? ""));
  draw();
  if (view) attempt(openView);
  else if (request) requests.reveal(request);
  else byId("text").focus();
  // Agents may have been installed since the page was opened.
  if (place.has("new")) attempt(async () => onHello(await call("/api/hello")));
}

async function openView() {
  const container = el("div");
  byId("view").replaceChildren(container);
  needApp(); // a stranger's module could read the key
  const module = await import(`/views/${view?.name}.js`);
  module.default(container);
}

/** @param {string} key */
function show(key) {
  if (!view) history.replaceState(null, "", key ? `#chat=${key}` : "#new");
  if (key === shown) return;
  shown = key;
  transcript.clear();
  feed.follow(key);
}

/** @param {string} name */
function labelOf(name) {
  return hello.agents.find((agent) => agent.name === name)?.label ?? name;
}

function draw() {
  if (!latest) return;
  const chat = latest.chats?.find(({ key }) => key === shown);
  const title = view?.label ?? (chat?.title || "New chat");
  document.title = `${requests.count ? `(${requests.count}) ` : ""}${title} · linco-tray`;
  redraw(byId("title"), title, () => [title]);
  const facts = [chat && labelOf(chat.agent), chat?.project?.split(/[/\\]/).at(-1)].filter(Boolean).join(" · ");
  redraw(byId("subtitle"), facts, () => [facts]);
  byId("subtitle").title = chat?.project ?? "";
  const unasked = chat?.unasked && latest.chatMode !== "yolo" ? `In every mode, ${labelOf(chat.agent)} ${chat.unasked} without asking.` : "";
  redraw(byId("unasked"), unasked, () => [unasked]);
  byId("unasked").hidden = !unasked;
  byId("view").hidden = !view;
  byId("composer").hidden = byId("chat-modes").hidden = !!view;
  byId("start").hidden = !!view || !!chat?.title || (!!shown && !chat);
  byId("agents").hidden = !!shown;
  byId("stop").hidden = !transcript.busy;
  drawModes(byId("chat-modes"), latest.chat === shown ? (latest.chatMode ?? latest.mode) : undefined, currentChat);
  drawSide(latest, shown, labelOf);
}

/** Returns the key of the chat on screen, which a new chat gets on first use. */
async function currentChat() {
  if (shown) return shown;
  const agent = /** @type {HTMLInputElement | null} */ (byId("agents").querySelector(":checked"))?.value ?? "";
  const { key } = await call("/api/chats", { agent });
  localStorage.setItem("agent", agent);
  show(key);
  return /** @type {string} */ (key);
}

/**
 * @param {string} id
 * @param {string} text
 * @param {File[]} files
 */
async function send(id, text, files) {
  const form = new FormData();
  for (const file of files) form.append("file", file);
  form.append("text", new Blob([text])); // as a string, its line ends would become CRLF
  sent.add(id);
  transcript.following = true;
  await call(`/api/chats/${await currentChat()}/messages?id=${id}`, form);
}
