// The form for an account of any kind. The app says which kinds there are, and what each needs.

import { el, whileBusy } from "./dom.js";

/**
 * @param {string} legend
 * @param {string} name
 * @param {{name: string, label: string}[]} options
 */
function radios(legend, name, options) {
  const items = options.map((o, i) => el("label", { className: "option" }, el("input", { type: "radio", name, value: o.name, checked: i === 0 }), o.label));
  return el("fieldset", { hidden: !options.length }, el("legend", { className: "caption" }, legend), el("div", { className: "options" }, items));
}

/** @param {AccountKind["fields"][number]} field */
function drawField({ Key: name, Label: label, Default: placeholder, Secret: secret, Optional: optional }) {
  const common = { name, placeholder, required: !optional && !placeholder, spellcheck: false };
  // A token may be pasted with a whole message around it.
  const input = name === "token" ? el("textarea", { ...common, rows: 3 }) : el("input", { ...common, type: secret ? "password" : "text" });
  input.autocomplete = "off";
  return el("label", { className: "field" }, el("span", { className: "caption" }, label), input);
}

/**
 * An address on the last line becomes a link, named by its host, since it may be very long.
 * @param {string} help
 */
function drawHelp(help) {
  const href = help.match(/(?<=\n)https:\/\/\S+$/)?.[0];
  return href ? [help.slice(0, -href.length), el("a", { href, target: "_blank", rel: "noreferrer" }, `Open ${new URL(href).host}`)] : help;
}

/** @param {AccountKind} kind */
function drawFields({ help, fields }) {
  const rare = fields.filter((field) => field.Default);
  return el(
    "div",
    { className: "fields" },
    el("p", { className: "help" }, drawHelp(help)),
    fields.filter((field) => !field.Default).map(drawField),
    rare.length > 0 && el("details", {}, el("summary", {}, "More settings"), rare.map(drawField)),
  );
}

/**
 * @param {AccountKind[]} kinds
 * @param {AgentInfo[]} agents
 * @param {import("./dom.js").Child} cancel a button
 * @param {(filled: {kind: string, agent: string, fields: Record<string, string>}) => Promise<void>} save
 */
export function accountForm(kinds, agents, cancel, save) {
  // Only the chosen kind's fields are in the form, so that one service's token is never sent to another.
  const fieldsOf = new Map(kinds.map((kind) => [kind.name, drawFields(kind)]));
  const fields = el("div");
  const problem = el("p", { className: "problem", role: "alert" });
  const submit = el("button", { className: "primary" }, "Check and connect");
  const form = el("form", {}, radios("Chat app", "kind", kinds), fields, radios("Agent", "agent", agents), problem, el("div", { className: "actions" }, submit, cancel));
  const filled = () => /** @type {Record<string, string>} */ (Object.fromEntries(new FormData(form)));
  const showKind = () => {
    const chosen = fieldsOf.get(filled().kind);
    if (chosen && !chosen.parentNode) fields.replaceChildren(chosen);
  };
  form.onchange = showKind;
  form.oninput = () => problem.replaceChildren();
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (submit.ariaDisabled === "true") return;
    problem.replaceChildren();
    const { kind, agent = "", ...rest } = filled();
    try {
      await whileBusy(submit, "Checking…", () => save({ kind, agent, fields: rest }));
    } catch (error) {
      problem.textContent = /** @type {Error} */ (error).message;
      submit.scrollIntoView({ block: "nearest" }); // the problem stands right above it
    }
  };
  showKind();
  return form;
}
