// Small helpers for building the page. Strings only ever become text nodes.

import { noAnswer } from "./api.js";

/** @typedef {Node | string | false | undefined} Child */

/**
 * Makes an element.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @param {...(Child | Child[])} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function el(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} name of an icon at the end of index.html */
export function icon(name) {
  const space = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(space, "svg");
  svg.ariaHidden = "true";
  svg.appendChild(document.createElementNS(space, "use")).setAttribute("href", `#icon-${name}`);
  return svg;
}

/** @type {WeakMap<Element, string>} */
const drawn = new WeakMap();

/**
 * Refills an element only if its data has changed, so that focus and selection survive other news.
 * @param {Element} parent
 * @param {unknown} data
 * @param {() => Child[]} build
 */
export function redraw(parent, data, build) {
  const key = JSON.stringify(data);
  if (drawn.get(parent) === key) return;
  drawn.set(parent, key);
  const controls = () => /** @type {HTMLElement[]} */ ([...parent.querySelectorAll("a, button")]);
  /** @param {Element | null} control */
  const nameOf = (control) => control?.getAttribute("href") ?? control?.ariaLabel ?? control?.textContent;
  const focused = controls().findIndex((control) => control === document.activeElement);
  const name = focused >= 0 && nameOf(document.activeElement);
  parent.replaceChildren(...build().filter((child) => child !== false && child !== undefined));
  if (focused < 0) return;
  // The same control, wherever it is now: by its place alone, Enter could press another.
  [controls()[focused], ...controls()].find((control) => control && nameOf(control) === name)?.focus();
}

/**
 * Makes a node in the page look like a fresh one, and keeps those of its elements that are alike.
 * Kept elements keep their handlers, and those of the class "keeps-content" their content too.
 * @template {ChildNode} T
 * @param {T} old
 * @param {T} fresh
 * @returns {T} whichever is in the page afterwards
 */
export function morph(old, fresh) {
  if (old instanceof Text && fresh instanceof Text) {
    if (fresh.data.startsWith(old.data)) old.appendData(fresh.data.slice(old.length));
    else old.data = fresh.data;
    return old;
  }
  if (!old.cloneNode().isEqualNode(fresh.cloneNode())) {
    old.replaceWith(fresh);
    return fresh;
  }
  if (old instanceof Element && old.matches(".keeps-content")) return old;
  const [had, wanted] = [[...old.childNodes], [...fresh.childNodes]];
  wanted.forEach((child, i) => (had[i] ? morph(had[i], child) : old.appendChild(child)));
  for (const child of had.slice(wanted.length)) child.remove();
  return old;
}

/** Takes away a message that the app did not answer. */
export function appIsBack() {
  if (byId("banner-text").textContent === noAnswer) tell("");
}

/**
 * Shows a message above the chat; an empty one clears it.
 * @param {string} text
 */
export function tell(text) {
  byId("banner-text").textContent = text;
  byId("banner").hidden = !text;
}

/**
 * Runs something that the person asked for, and tells them if it fails.
 * @param {() => Promise<unknown>} action
 */
export async function attempt(action) {
  try {
    await action();
  } catch (error) {
    tell(/** @type {Error} */ (error).message);
  }
}

/**
 * Has a button say what it is doing, and ignore clicks meanwhile.
 * @template T
 * @param {HTMLButtonElement} button
 * @param {string} label
 * @param {() => Promise<T>} action
 */
export async function whileBusy(button, label, action) {
  const before = button.textContent;
  [button.ariaDisabled, button.textContent] = ["true", label];
  try {
    return await action();
  } finally {
    [button.ariaDisabled, button.textContent] = [null, before];
  }
}

/**
 * Has a screen reader say something.
 * @param {string} text
 */
export function announce(text) {
  const announcer = byId("announcer");
  announcer.append(el("p", {}, text));
  if (announcer.childElementCount > 5) announcer.firstElementChild?.remove();
}

/**
 * Asks before a step that is hard to take back.
 * @param {string} title
 * @param {string} text
 * @param {string} yes the button's label
 * @returns {Promise<boolean>}
 */
export function confirmStep(title, text, yes) {
  const dialog = /** @type {HTMLDialogElement} */ (byId("confirm"));
  byId("confirm-title").textContent = title;
  byId("confirm-text").textContent = text;
  byId("confirm-yes").textContent = yes;
  byId("confirm-yes").onclick = () => dialog.close("yes");
  byId("confirm-no").onclick = () => dialog.close();
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

/** @param {number} bytes */
export function formatSize(bytes) {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 2 ** 20 ? `${Math.round(bytes / 1024)} KiB` : `${Number((bytes / 2 ** 20).toFixed(1))} MiB`;
}

/** @param {string} time */
export function formatTime(time) {
  return new Date(time).toLocaleTimeString([], { hour: "numeric", minute: "2-digit" });
}

/**
 * Gives the time, with the day unless that is today.
 * @param {string} time
 */
export function formatWhen(time) {
  const date = new Date(time);
  if (date.toDateString() === new Date().toDateString()) return formatTime(time);
  return `${date.toLocaleDateString([], { month: "short", day: "numeric" })}, ${formatTime(time)}`;
}

/** @param {string} path */
export function baseName(path) {
  return path.split(/[/\\]/).findLast(Boolean) ?? path;
}
