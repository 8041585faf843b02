// The view "Connect a chat": the list of accounts, the form that adds one or replaces its token, and pairing.
// It is served from /views/, so its imports go by way of the parent folder.

import { accountForm } from "../static/account-form.js";
import { call } from "../static/api.js";
import { attempt, confirmStep, el, icon, redraw, whileBusy } from "../static/dom.js";

/** @type {Record<string, string>} */
const states = { connected: "Connected", connecting: "Connecting…", offline: "Offline", rejected: "Not working" };

/**
 * @param {string} name
 * @param {object} [body]
 */
function ask(name, body) {
  return call(`/api/views/connect/${name}`, body);
}

/**
 * @param {HTMLElement} root
 * @returns {Promise<(frame: Frame) => void>}
 */
export default async function open(root) {
  root.className = "connect";
  const view = new Connect(root);
  await view.home();
  let seen = "";
  return ({ links }) => {
    if (seen !== (seen = JSON.stringify(links))) attempt(() => view.refresh());
  };
}

class Connect {
  #root;
  #list = el("ul", { className: "rows" });
  /** @type {AccountKind[]} */
  #kinds = [];

  /** @param {HTMLElement} root */
  constructor(root) {
    this.#root = root;
  }

  /** Shows the pairing that is under way, or the accounts, or with none the form. */
  async home() {
    const { accounts, pairing } = await this.refresh();
    if (pairing) return void attempt(() => this.#follow(pairing));
    if (!accounts.length) return this.#showForm("Talk to your agents from your phone");
    const add = el("button", { onclick: () => attempt(() => this.#showForm("Add an account", { cancel: true })) }, icon("plus"), "Add an account");
    this.#show("Accounts", this.#list, el("div", { className: "actions" }, add));
  }

  async refresh() {
    /** @type {{kinds: AccountKind[], accounts: Account[], pairing?: Pairing}} */
    const news = await ask("list");
    this.#kinds = news.kinds;
    redraw(this.#list, news.accounts, () => news.accounts.map((account) => this.#row(account)));
    return news;
  }

  /**
   * @param {string} title
   * @param {...import("../static/dom.js").Child} content
   */
  #show(title, ...content) {
    const heading = el("h2", { tabIndex: -1 }, title);
    this.#root.replaceChildren(el("section", {}, heading, content));
    heading.focus();
  }

  /** @param {string} label */
  #back(label) {
    return el("button", { type: "button", onclick: () => attempt(() => this.home()) }, label);
  }

  /** @param {Account} account */
  #row(account) {
    const { id, label, agent, state, detail, pairs, people } = account;
    /**
     * @param {string} text
     * @param {(button: HTMLButtonElement) => Promise<unknown>} action
     */
    const button = (text, action) => {
      const element = el("button", { className: "small", onclick: () => attempt(() => action(element)) }, text);
      return element;
    };
    const remove = async () => {
      if (!(await confirmStep(`Remove ${label}?`, "Its chats stop, and its token is deleted from this computer. Their conversations and files stay.", "Remove"))) return;
      await ask("remove", { id });
      await this.home();
    };
    /** @param {Account["people"][number]} person */
    const unpair = async (person) => {
      if (!(await confirmStep(`Unpair ${person.name}?`, "The bot will no longer hear or answer this account.", "Unpair"))) return;
      await ask("unpair", { id, person: person.id });
      await this.refresh();
    };
    const persons = people.map((person) => el("li", {}, el("span", {}, person.name, " ", el("small", {}, `user ${person.id}`)), button("Unpair", () => unpair(person))));
    return el(
      "li",
      {},
      el(
        "div",
        { className: "row-text" },
        el("h3", {}, label),
        el("p", { className: "facts" }, el("span", { className: `state ${state}` }, states[state]), el("span", {}, agent), pairs && !people.length && el("span", {}, "Nobody is paired yet")),
      ),
      el(
        "div",
        { className: "actions" },
        pairs && button("Pair someone", async (pressed) => this.#follow(await whileBusy(pressed, "Making a code…", () => ask("pair", { id })))),
        button("Replace token", () => this.#showForm(`Replace the token of ${label}`, { cancel: true, replace: account })),
        button("Remove", remove),
      ),
      !!detail && el("p", { className: "why" }, detail),
      people.length > 0 && el("ul", { className: "people", ariaLabel: "Paired people" }, persons),
    );
  }

  /**
   * @param {string} title
   * @param {{cancel?: boolean, replace?: Account}} [options]
   */
  async #showForm(title, { cancel, replace } = {}) {
    /** @type {Hello} */
    const { agents } = await call("/api/hello");
    const kinds = this.#kinds.filter(({ name }) => !replace || name === replace.kind);
    const form = accountForm(kinds, replace ? [] : agents, cancel && this.#back("Cancel"), async (filled) => {
      /** @type {{account: Account, note?: string}} */
      const { account, note } = await ask("save", { ...filled, replace: replace?.id });
      const news = [note, account.state === "connected" ? `${account.label} is connected.` : `${account.label} is saved. ${account.detail ?? ""}`].filter(Boolean).join(" ");
      if (!account.pairs || account.people.length) return this.#showDone(replace ? "The token was replaced" : "Saved", news);
      const pairing = await ask("pair", { id: account.id }).catch((error) => ({ stage: "failed", problem: error.message }));
      attempt(() => this.#follow(pairing, note));
    });
    this.#show(title, form);
  }

  /**
   * @param {Pairing} pairing
   * @param {string} [note] what saving the account had to say
   */
  async #follow(pairing, note) {
    const cancel = el("div", { className: "actions" }, el("button", { onclick: () => attempt(() => ask("cancel")) }, "Cancel"));
    while (this.#root.isConnected && (pairing.stage === "code" || pairing.stage === "confirm")) {
      if (pairing.stage === "code") this.#show("Pair your account", !!note && el("p", {}, note), await invitation(pairing), cancel);
      else this.#show("Is this you?", el("p", {}, `The code was sent by ${pairing.who}. Approve or deny the request below.`), cancel);
      const seen = pairing;
      pairing = await ask("await", seen).catch((error) => ({ ...seen, stage: "failed", problem: error.message }));
    }
    if (pairing.stage === "paired") await this.#showDone("Paired", `${pairing.app} ${pairing.who} can now write to ${pairing.bot}. Nobody else gets an answer.`);
    else this.#show("Not paired", el("p", { className: "problem" }, pairing.problem), el("div", { className: "actions" }, this.#back("Back")));
  }

  /**
   * @param {string} title
   * @param {string} text
   */
  async #showDone(title, text) {
    const awake = el("input", { type: "checkbox", checked: await ask("awake") });
    awake.onchange = () =>
      attempt(() =>
        ask("awake", { on: awake.checked }).catch((error) => {
          awake.checked = !awake.checked;
          throw error;
        }),
      );
    const about = el("small", {}, "A sleeping computer cannot answer. The tray menu has this choice too.");
    const choice = el("label", { className: "option" }, awake, el("span", {}, "Keep awake on mains power while connected", about));
    this.#show(title, el("p", {}, text), choice, el("div", { className: "actions" }, this.#back("Done")));
  }
}

/** @param {Pairing} pairing */
async function invitation({ bot, app, code, link, join }) {
  const name = link ? el("a", { href: link, target: "_blank", rel: "noreferrer" }, bot) : bot;
  const picture = !!link && el("img", { className: "qr", src: await ask("qr", { link }), alt: `A QR code that opens ${bot}` });
  return el(
    "div",
    { className: "invitation" },
    picture,
    el(
      "div",
      {},
      !!join && el("p", {}, el("a", { href: join, target: "_blank", rel: "noreferrer" }, "Add the bot to a server of yours"), ", so that you can write to it in private."),
      el("p", {}, link ? "Scan this with your phone, or send the code to " : "Send this code to ", name, ` in ${app}.`),
      el("p", { className: "code" }, code),
      el("p", { className: "state waiting" }, "Waiting for the code. It works once, for ten minutes."),
    ),
  );
}
