// What has been typed and attached for one chat. The browser keeps it: the text in local storage, the files in a database.

import { formatSize } from "./dom.js";

/**
 * @template T
 * @param {IDBRequest<T>} request
 * @returns {Promise<T>}
 */
function outcome(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

const opening = indexedDB.open("drafts");
opening.onupgradeneeded = () => opening.result.createObjectStore("files");
const database = outcome(opening);

/** @param {string} key */
async function loadFiles(key) {
  return /** @type {File[] | undefined} */ (await outcome((await database).transaction("files").objectStore("files").get(key))) ?? [];
}

/**
 * @param {string} key
 * @param {File[]} files
 */
async function saveFiles(key, files) {
  const change = (await database).transaction("files", "readwrite");
  if (files.length) change.objectStore("files").put(files, key);
  else change.objectStore("files").delete(key);
  await new Promise((resolve, reject) => {
    change.oncomplete = resolve;
    change.onabort = () => reject(change.error);
  });
}

export class Draft {
  text = "";
  /** @type {File[]} */
  files = [];
  /** Stays the same until the draft changes, so that trying again after a lost answer runs nothing twice. */
  id = "";
  sending = false;
  /** The browser has refused to keep the files, so a reload would drop them. */
  unkept = false;
  /** Ends when all work on the files so far has. */
  settled = Promise.resolve();

  /** @param {string} chat its key; empty for a chat that has not begun */
  constructor(chat) {
    this.chat = chat;
    this.load();
  }

  get storageKey() {
    return `draft:${this.chat}`;
  }

  /** Reads what this tab or another has saved. */
  load() {
    ({ id: this.id = crypto.randomUUID(), text: this.text = "" } = JSON.parse(localStorage.getItem(this.storageKey) ?? "{}"));
    return this.#next(async () => {
      if (!this.unkept) this.files = await loadFiles(this.chat).catch(() => []);
    });
  }

  /** @param {string} text */
  write(text) {
    this.text = text;
    this.id = crypto.randomUUID();
    this.#saveText();
  }

  /**
   * Copies files as they are now, since a browser refuses to send one that has changed on disk.
   * @param {File[]} added
   * @param {Limits | undefined} limits
   */
  attach(added, limits) {
    return this.#changeFiles(async () => {
      if (limits?.count) check([...this.files, ...added], limits);
      return [...this.files, ...(await Promise.all(added.map(copy)))];
    });
  }

  /** @param {File[]} files */
  detach(files) {
    return this.#changeFiles(async () => this.files.filter((file) => !files.includes(file)));
  }

  /** @param {string} chat the key that a new chat has got */
  moveTo(chat) {
    const old = this.chat;
    localStorage.removeItem(this.storageKey);
    this.chat = chat;
    this.#saveText();
    this.#next(async () => {
      await saveFiles(old, []);
      await saveFiles(chat, this.files);
    }).catch(() => (this.unkept = true));
  }

  /** @param {() => Promise<File[]>} change */
  #changeFiles(change) {
    return this.#next(async () => {
      const files = await change();
      this.unkept = await saveFiles(this.chat, files).then(() => false, () => true);
      this.files = files;
      this.write(this.text);
    });
  }

  #saveText() {
    localStorage.removeItem(this.storageKey);
    try {
      if (this.text || this.files.length) localStorage.setItem(this.storageKey, JSON.stringify({ id: this.id, text: this.text }));
    } catch {
      // A text of megabytes does not fit. It can still be sent.
    }
  }

  /** @param {() => Promise<void>} work */
  #next(work) {
    const done = this.settled.then(work);
    this.settled = done.catch(() => {});
    return done;
  }
}

/** @param {File} file */
async function copy(file) {
  const content = await file.arrayBuffer().catch(() => {
    throw new Error(`${file.name} could not be read. If it is a folder, name its path in the message instead.`);
  });
  return new File([content], file.name, { type: file.type });
}

/**
 * Says at once what the app would refuse after the upload.
 * @param {File[]} files
 * @param {Limits} limits
 */
function check(files, limits) {
  const large = files.find((file) => file.size > limits.file);
  if (large) throw new Error(`${large.name} is over the limit of ${formatSize(limits.file)} for one file. Name its path in the message instead.`);
  if (files.length > limits.count || files.reduce((sum, file) => sum + file.size, 0) > limits.total) {
    throw new Error(`A message can carry ${limits.count} files and ${formatSize(limits.total)} at most. Send fewer at once.`);
  }
}
