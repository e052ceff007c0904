// Asks the gateway again and again. The next request waits for the last, so nothing piles up on a slow link.

import { Refusal, Unreachable } from "./api.js";
import { byId } from "./dom.js";

/** Runs `task` now, and then every `periodMs` while the page is in view, until `signal` aborts. */
export async function every(periodMs, task, signal) {
  while (!signal?.aborted) {
    try {
      await task();
      byId("unreachable").hidden = true;
    } catch (error) {
      if (error.status === 401) return location.reload();
      if (error instanceof Unreachable || error.name === "TimeoutError") byId("unreachable").hidden = false;
      else if (!(error instanceof Refusal)) reportError(error);
    }
    await new Promise((resolve) => setTimeout(resolve, periodMs));
    if (document.hidden) await new Promise(requestAnimationFrame);
  }
}
