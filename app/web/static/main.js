// Wires the page together. The address's fragment says what is on screen: chat=KEY, new or view=NAME, and perhaps request=ID or of=CHAT.

import { call, pair } from "./api.js";
import { Composer } from "./composer.js";
import { appIsBack, attempt, byId, tell } from "./dom.js";
import { Feed } from "./feed.js";
import { drawHeader } from "./header.js";
import { Requests } from "./requests.js";
import { drawModes, drawSide, titleOf, wireDrawer } from "./side.js";
import { Start } from "./start.js";
import { Transcript } from "./transcript.js";
import { Views } from "./views.js";

const connectionNews = {
  offline: "Not connected to linco-tray, so this may be out of date. Trying again. If the app has quit or stopped serving the page, choose Open test page in the tray.",
  silent: "linco-tray is not answering, so this may be out of date.",
};

const linkWasSpent = await pair();

/** @type {AgentInfo[]} */
let agents = [];
/** @type {Frame | undefined} */
let latest;
/** The key of the chat on screen; empty for a new one. */
let shown = "";
/** @type {Promise<string> | undefined} */
let beginning;

const transcript = new Transcript((id, text) => send(shown, { id, text, files: [] }));
const requests = new Requests();
const views = new Views();
const start = new Start(async (folder) => {
  await say(shown, { id: crypto.randomUUID(), text: `/cd ${folder}`, files: [] });
  byId("text").focus();
});
const composer = new Composer(say, () => call("/api/commands", { chat: shown, agent: start.agent }));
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

/** @param {Hello} hello */
function onHello(hello) {
  start.agents = agents = hello.agents;
  views.added = hello.views;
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
  if (state !== "online") return;
  appIsBack();
  views.retry();
}

/** @param {Frame} frame */
function onFrame(frame) {
  const before = latest;
  latest = frame;
  composer.limits = frame.limits;
  requests.update(frame);
  views.update(frame);
  if (frame.chat === shown) transcript.update(frame);
  if (!before) return route();
  const listed = new Set(frame.chats?.map(({ key }) => key));
  for (const { key } of before.chats ?? []) if (!listed.has(key)) composer.forget(key);
  if (shown && frame.chat === shown && !listed.has(shown)) show(""); // it was removed
  draw();
}

function route() {
  if (!latest) return;
  const place = new URLSearchParams(location.hash.slice(1));
  const request = place.get("request");
  const wanted = latest.requests?.find(({ id }) => id === request)?.chatKey ?? place.get("chat") ?? shown;
  requests.makeRoom();
  views.show(place.get("view"), place.get("of"));
  show(views.current || place.has("new") ? "" : wanted || (latest.chats?.[0]?.key ?? ""));
  draw();
  if (request) requests.reveal(request);
  else if (!views.current) byId("text").focus();
  // Agents may have been installed since the page was opened.
  if (place.has("new")) attempt(async () => onHello(await call("/api/hello")));
}

/** @param {string} key */
function show(key) {
  const view = views.current?.name;
  history.replaceState(null, "", view ? `#view=${view}` : key ? `#chat=${key}` : "#new");
  feed.follow(views.place ?? key);
  if (key === shown) return;
  shown = key;
  requests.chat = key;
  transcript.clear();
  composer.show(key);
}

/** @param {string} name */
function labelOf(name) {
  return agents.find((agent) => agent.name === name)?.label ?? name;
}

function draw() {
  if (!latest) return;
  const view = views.current;
  const chat = latest.chats?.find(({ key }) => key === shown);
  const facts = latest.chat === shown ? latest.shown : undefined;
  const title = view?.label ?? titleOf(chat);
  document.title = `${requests.count ? `(${requests.count}) ` : ""}${title} · linco-tray`;
  drawHeader(title, facts, labelOf(chat?.agent ?? ""), requests.asksAbout(facts?.project ?? ""));
  start.draw(!view && (!shown || (!!chat && !chat.title)), chat?.agent);
  byId("composer").hidden = byId("chat-modes").hidden = !!view;
  byId("stop").hidden = !transcript.busy;
  drawModes(byId("chat-modes"), shown ? facts?.mode : latest.mode, async () => shown || begin());
  drawSide(latest, shown, labelOf);
}

/** Makes the new chat on its first use, and returns its key. */
function begin() {
  const create = async () => {
    const { agent } = start;
    const { key } = await call("/api/chats", { agent });
    localStorage.setItem("agent", agent);
    composer.begun(key);
    if (!shown && !views.current) show(key);
    return /** @type {string} */ (key);
  };
  return (beginning ??= create().finally(() => (beginning = undefined)));
}

/**
 * Sends a message, and scrolls to it.
 * @param {string} chat
 * @param {import("./composer.js").Message} message
 */
function say(chat, message) {
  transcript.expect(message.id);
  return send(chat, message);
}

/**
 * @param {string} chat its key; empty for a new one
 * @param {import("./composer.js").Message} message
 */
async function send(chat, { id, text, files }) {
  const form = new FormData();
  for (const file of files) form.append("file", file);
  form.append("text", new Blob([text])); // as a string, its line ends would become CRLF
  await call(`/api/chats/${chat || (await begin())}/messages?id=${id}`, form);
}
