// The fields of a card that asks for a choice.

import { marked } from "./code.js";
import { el } from "./dom.js";

/**
 * @typedef {object} Field
 * @property {HTMLFieldSetElement} element
 * @property {() => string[]} chosen
 */

/**
 * @param {Offer} offer
 * @param {HTMLInputElement} input
 */
function option({ label, description, preview }, input) {
  const about = [!!description && el("small", {}, marked(description)), !!preview && el("pre", { className: "preview" }, marked(preview))];
  return el("label", { className: "option" }, input, el("span", {}, marked(label), about));
}

/** @param {HTMLInputElement[]} inputs */
function ticked(inputs) {
  return inputs.filter((input) => input.checked).map((input) => input.value);
}

/**
 * @param {Offer[]} paths
 * @returns {Field}
 */
export function folders(paths) {
  const inputs = paths.map(({ value }) => el("input", { type: "checkbox", checked: true, value }));
  const options = paths.map((path, i) => option(path, inputs[i]));
  return { element: el("fieldset", {}, el("legend", { className: "unseen" }, "Folders to trust"), options), chosen: () => ticked(inputs) };
}

/**
 * An answer of one's own is one more option, which typing ticks. So it goes with other ticks, and is never erased.
 * @param {Question} question
 * @param {string} name
 * @returns {Field}
 */
export function question({ text, multi, options = [] }, name) {
  const type = multi ? "checkbox" : "radio";
  const inputs = options.map(({ value }) => el("input", { type, name, value }));
  const label = options.length ? "Your own answer" : "Your answer";
  const own = el("input", { type: "text", placeholder: label, ariaLabel: label });
  const useOwn = el("input", { type, name, ariaLabel: "Give your own answer", hidden: !options.length });
  own.oninput = () => (useOwn.checked = !!own.value.trim());
  const rows = [...options.map((offer, i) => option(offer, inputs[i])), el("div", { className: "option own" }, useOwn, own)];
  return {
    element: el("fieldset", {}, el("legend", {}, marked(text)), rows),
    chosen: () => [...ticked(inputs), ...(useOwn.checked && own.value.trim() ? [own.value.trim()] : [])],
  };
}
