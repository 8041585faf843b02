// The view "Connect a chat": a token goes in, and the result or a pairing comes out.
// It is served from /views/, so its imports go by way of the parent folder.

import { call } from "../static/api.js";
import { attempt, confirmStep, el } from "../static/dom.js";

/** @typedef {{stage: "code" | "confirm" | "paired" | "failed", bot: string, code: string, link: string, who?: string, problem?: string}} Pairing */
/** @typedef {{id: string, label: string, pairs: boolean, people: {id: string, name: string}[]}} Bot */

const services = {
  telegram: {
    label: "Telegram",
    about: "Your own bot, with buttons",
    field: "The bot's token",
    hint: "In Telegram, send /newbot to @BotFather. Paste the token that it gives you, or its whole message.",
  },
  linco: {
    label: "Linco",
    about: "The app, or your own server",
    field: "The token or the set-up command",
    hint: "Paste the token, or the whole set-up command from Linco. Nothing in it is run, and an agent that it names wins over the one below.",
  },
};

/**
 * @param {string} name
 * @param {object} [body]
 */
function ask(name, body) {
  return call(`/api/views/connect/${name}`, body);
}

/** @param {HTMLElement} root */
export default function open(root) {
  root.className = "connect";
  attempt(() => showForm(root));
}

/**
 * @param {string} legend
 * @param {string} name
 * @param {{name: string, label: string, about?: string}[]} options
 */
function radios(legend, name, options) {
  const items = options.map((o, i) =>
    el("label", { className: "option" }, el("input", { type: "radio", name, value: o.name, checked: i === 0 }), el("span", {}, o.label, o.about && el("small", {}, o.about))),
  );
  return el("fieldset", {}, el("legend", { className: "caption" }, legend), el("div", { className: "options" }, items));
}

/** @param {HTMLElement} root */
async function showForm(root) {
  /** @type {[Hello, {accounts: Bot[]}]} */
  const [{ agents }, { accounts }] = await Promise.all([call("/api/hello"), ask("list")]);
  const [field, hint] = [el("span", { className: "caption" }), el("small")];
  const token = el("textarea", { name: "token", rows: 3, required: true, spellcheck: false, autocomplete: "off" });
  const address = el("input", { type: "text", name: "address", placeholder: "https://api.telegram.org", ariaLabel: "The Bot API server's address" });
  const advanced = el("details", {}, el("summary", {}, "Use a Bot API server of my own"), address);
  const problem = el("p", { className: "problem", role: "alert" });
  const submit = el("button", { className: "primary" }, "Check and connect");
  const form = el(
    "form",
    {},
    radios("Chat app", "service", Object.entries(services).map(([name, service]) => ({ name, ...service }))),
    el("label", { className: "field" }, field, token, hint),
    radios("Agent", "agent", agents),
    advanced,
    problem,
    el("div", { className: "actions" }, submit),
  );
  const service = () => /** @type {keyof typeof services} */ (new FormData(form).get("service"));
  const describe = () => {
    field.textContent = services[service()].field;
    hint.textContent = services[service()].hint;
    advanced.hidden = service() !== "telegram";
  };
  form.onchange = describe;
  form.oninput = () => problem.replaceChildren();
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (submit.ariaDisabled === "true") return;
    [submit.ariaDisabled, submit.textContent, problem.textContent] = ["true", "Checking…", ""];
    const chosen = service();
    try {
      const agent = new FormData(form).get("agent");
      const { account: result } = await ask("save", { kind: chosen, agent, fields: { token: token.value, apiUrl: address.value } });
      if (chosen === "telegram") await follow(root, await ask("pair", { id: result.id }));
      else if (result.state === "connected") await showDone(root, "Connected", `${result.label} is connected. Send it a message from Linco.`);
      else show(root, "Saved, but not connected yet", el("p", {}, `${result.detail ?? ""} linco-tray keeps trying.`), back(root));
    } catch (error) {
      [submit.ariaDisabled, submit.textContent, problem.textContent] = ["false", "Check and connect", /** @type {Error} */ (error).message];
      submit.scrollIntoView({ block: "nearest" }); // the problem stands right above it
    }
  };
  describe();
  root.replaceChildren(el("p", {}, "Talk to the agents on this computer from your phone."), form, ...accounts.filter((account) => account.pairs).map((bot) => botCard(root, bot)));
}

/**
 * @param {HTMLElement} root
 * @param {Bot} bot
 */
function botCard(root, bot) {
  /** @param {Bot["people"][number]} person */
  const unpair = async (person) => {
    if (!(await confirmStep(`Unpair ${person.name}?`, "The bot will no longer hear or answer this account.", "Unpair"))) return;
    await ask("unpair", { id: bot.id, person: person.id });
    await showForm(root);
  };
  const people = bot.people.map((person) =>
    el("li", {}, el("span", {}, person.name, " ", el("small", {}, `user ${person.id}`)), el("button", { onclick: () => attempt(() => unpair(person)) }, "Unpair")),
  );
  const pair = el("button", { onclick: () => attempt(async () => follow(root, await ask("pair", { id: bot.id }))) }, "Pair someone");
  return el("section", {}, el("h2", {}, bot.label), people.length ? el("ul", {}, people) : el("p", {}, "Nobody is paired yet."), el("div", { className: "actions" }, pair));
}

/**
 * @param {HTMLElement} root
 * @param {string} title
 * @param {...HTMLElement} content
 */
function show(root, title, ...content) {
  const heading = el("h2", { tabIndex: -1 }, title);
  root.replaceChildren(heading, ...content);
  heading.focus();
}

/** @param {HTMLElement} root */
function back(root) {
  return el("div", { className: "actions" }, el("button", { onclick: () => attempt(() => showForm(root)) }, "Back"));
}

/**
 * @param {HTMLElement} root
 * @param {Pairing} pairing
 */
async function follow(root, pairing) {
  while (pairing.stage === "code" || pairing.stage === "confirm") {
    if (pairing.stage === "code") {
      const link = el("a", { href: pairing.link, target: "_blank", rel: "noreferrer" }, pairing.bot);
      const waiting = el("p", { className: "state waiting" }, "Waiting for the code. It works once, for ten minutes.");
      show(root, "The token works. Now pair your account", el("p", {}, "Send this code to ", link, " in Telegram, or open the link and press Start."), el("p", { className: "code" }, pairing.code), waiting);
    } else {
      show(root, "Is this you?", el("p", {}, `The code was sent by ${pairing.who}.`), el("p", {}, "Approve or deny the request below."));
    }
    const seen = pairing;
    pairing = await ask("await", seen).catch((error) => ({ ...seen, stage: "failed", problem: error.message }));
  }
  if (pairing.stage === "paired") await showDone(root, "Paired", `Telegram ${pairing.who} can now write to ${pairing.bot}. Nobody else gets an answer.`);
  else show(root, "Not paired", el("p", { className: "problem" }, pairing.problem), back(root));
}

/**
 * @param {HTMLElement} root
 * @param {string} title
 * @param {string} text
 */
async function showDone(root, title, text) {
  const awake = el("input", { type: "checkbox", checked: await ask("awake") });
  awake.onchange = () => attempt(() => ask("awake", { on: awake.checked }).catch((error) => {
    awake.checked = !awake.checked;
    throw error;
  }));
  const about = el("small", {}, "A sleeping computer cannot answer. The tray menu has this choice too.");
  show(root, title, el("p", {}, text), el("label", { className: "option" }, awake, el("span", {}, "Keep awake on mains power while connected", about)), back(root));
}
