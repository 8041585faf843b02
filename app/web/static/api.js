// Signing in, and requests to the app. auth.go explains the cookie, the key and the pass.

/** The browser lacks the cookie or the key. */
export class SignedOut extends Error {}

export const noAnswer = "linco-tray did not answer. Check that it is running, then try again.";

/** What requests carry in place of the key. It is empty until whoever is on the port has proved to be the app. */
let pass = "";

/**
 * @param {"app" | "page"} signer
 * @param {string} text
 */
async function sign(signer, text) {
  const stored = localStorage.getItem("key");
  if (!stored) throw new SignedOut();
  const utf8 = new TextEncoder();
  const key = await crypto.subtle.importKey("raw", utf8.encode(stored), { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  const signature = await crypto.subtle.sign("HMAC", key, utf8.encode(`${signer}.${location.host}.${text}`));
  return Array.from(new Uint8Array(signature), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** Has the app prove that it knows the key, and returns the pass. */
export async function meet() {
  const challenge = crypto.randomUUID();
  const { proof, runID } = await post("/prove", { challenge });
  if (proof !== (await sign("app", challenge))) throw new SignedOut();
  return (pass = await sign("page", runID));
}

/** Sends nothing more until the next meeting. */
export function part() {
  pass = "";
}

/** Throws unless the app is known to be on the port. */
export function needApp() {
  if (!pass) throw new Error(noAnswer);
}

/**
 * Posts to the app. A failure throws an error whose message is for the person.
 * @param {string} path
 * @param {object} [body] sent as JSON, unless it is a form
 * @returns {Promise<any>}
 */
export async function call(path, body = {}) {
  needApp();
  return post(path, body);
}

/**
 * @param {string} path
 * @param {object} body
 * @returns {Promise<any>}
 */
async function post(path, body) {
  const response = await fetch(path, {
    method: "POST",
    redirect: "error",
    headers: { "X-Page-Pass": pass },
    body: body instanceof FormData ? body : JSON.stringify(body),
  }).catch(() => {
    throw new Error(noAnswer);
  });
  if (response.ok) return response.json();
  const message = (await response.text()).trim();
  throw response.status === 401 ? new SignedOut(message) : new Error(message);
}

/**
 * Finishes a token link's visit, and takes its traces out of the address bar.
 * @returns {Promise<boolean>} whether the link was spent
 */
export async function pair() {
  const query = new URLSearchParams(location.search);
  history.replaceState(null, "", "/" + location.hash);
  const code = query.get("pair");
  if (!code) return query.has("used");
  try {
    localStorage.setItem("key", await post("/pair", { code }));
    return false;
  } catch {
    return true;
  }
}
