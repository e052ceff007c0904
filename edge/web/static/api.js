// Talks to the gateway. Addresses are relative, so the page works under any path of a reverse proxy.

const TOKEN_KEY = `wideep token ${location.pathname}`;
const READ_TIMEOUT_MS = 10_000;

/** The gateway said no, and why. */
export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export class Unreachable extends Error {
  message = "The gateway does not answer. Check your connection, and that it is running.";
}

export const keepToken = (token) => localStorage.setItem(TOKEN_KEY, token);

/** The answer to a GET, as a Response. */
export const load = (path, timeoutMs = READ_TIMEOUT_MS) =>
  request(path, { signal: AbortSignal.timeout(timeoutMs) });

export const get = async (path) => (await load(path)).json();

/** Runs one of the gateway's operations. */
export async function call(operation, body = {}) {
  return (await request(operation, { method: "POST", body: JSON.stringify(body) })).json();
}

async function request(path, options) {
  const token = (localStorage.getItem(TOKEN_KEY) ?? "").replace(/[^ -~]/g, "?");
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  const response = await fetch(`api/${path}`, { ...options, headers }).catch(() => {
    throw new Unreachable();
  });
  if (response.ok) return response;
  if (response.status > 501) throw new Unreachable(); // a proxy's answer
  const reason = await response.json().catch(() => ({ error: `${response.status} ${response.statusText}` }));
  throw new Refusal(reason.error, response.status);
}
