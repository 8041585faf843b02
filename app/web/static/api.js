// Signing in, and requests to the app. auth.go explains the cookie and the key.

/** The browser lacks the cookie or the key. */
export class SignedOut extends Error {}

export function pageKey() {
  return localStorage.getItem("key") ?? "";
}

/**
 * Posts to the app. A failure throws an error whose message is for the person.
 * @param {string} path
 * @param {object} [body] sent as JSON, unless it is a form
 * @returns {Promise<any>}
 */
export async function call(path, body = {}) {
  const response = await fetch(path, {
    method: "POST",
    headers: { "X-Page-Key": pageKey() },
    body: body instanceof FormData ? body : JSON.stringify(body),
  }).catch(() => {
    throw new Error("linco-tray did not answer. Check that it is running, then try again.");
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
    localStorage.setItem("key", await call("/pair", { code }));
    return false;
  } catch {
    return true;
  }
}
