// Gets the token: from the link that opened the page, from the last visit, or from the user.

import { keepToken, keptToken } from "./api.js";
import { ask, field, toast } from "./dialogs.js";
import { h, withCode } from "./dom.js";
import { pause } from "./polling.js";
import { refreshMap, refreshSurvey } from "./state.js";

const RETRY_MS = 3000;

const tokenIn = (text) => new URLSearchParams(text.split("#")[1]).get("token") ?? text.trim();

const loadSite = () => refreshMap().then(refreshSurvey);

export async function signIn() {
  if (location.hash.startsWith("#token=")) {
    keepToken(tokenIn(location.hash));
    history.replaceState(null, "", location.pathname + location.search);
  }
  for (;;) {
    try {
      return await loadSite();
    } catch (error) {
      if (error.status === 401) return askForToken();
      toast(error.message, "bad");
      await pause(RETRY_MS);
    }
  }
}

const askForToken = () =>
  ask({
    title: keptToken() ? "This page needs a new token" : "This page needs its token",
    body: [
      h("p", withCode("Run `wideep page` on the gateway. Scan the code that it shows, or paste its link.")),
      field("Link or token", "token", { type: "password" }),
    ],
    confirm: "Open",
    cancel: null,
    submit({ token }) {
      keepToken(tokenIn(token));
      return loadSite().catch((error) => {
        throw error.status === 401 ? new Error("That is not this gateway's token.") : error;
      });
    },
  });
