// Signs in, and shows the view that the address names.
//
// A view is opened with a signal that aborts when it closes. It returns functions that describe it as it is
// now: `panel()`, and if it has a map `layer()`, with `prompt()` and `cover()` to lie over that.

import { byId, h, patch } from "./dom.js";
import { openHealth } from "./health.js";
import { openLive } from "./live.js";
import { showMap } from "./map.js";
import { tool } from "./picking.js";
import { every } from "./polling.js";
import { openSetup } from "./setup.js";
import { signIn } from "./sign_in.js";
import { onUpdate, refreshMap, state } from "./state.js";
import { openSurvey } from "./survey.js";
import { icon } from "./widgets.js";

const VIEWS = new Map([
  ["live", { title: "Live", open: openLive }],
  ["setup", { title: "Set-up", open: openSetup }],
  ["survey", { title: "Survey", open: openSurvey }],
  ["health", { title: "Health", open: openHealth }],
]);

let view, closer;

function navigate() {
  if (location.hash.startsWith("#token=")) return location.reload();
  const name = VIEWS.has(location.hash.slice(1)) ? location.hash.slice(1) : "live";
  const link = ([key, { title }]) =>
    h("a", { href: `#${key}`, "aria-current": key === name && "page" }, icon(key), title);
  patch(byId("app").querySelector("nav"), [...VIEWS].map(link));
  closer?.abort();
  tool?.cancel();
  closer = new AbortController();
  byId("panel").replaceChildren();
  byId("panel").scrollTop = 0;
  every(3000, refreshMap, closer.signal);
  view = VIEWS.get(name).open(closer.signal);
  render();
}

function render() {
  document.title = `${state.name} · wideep`;
  patch(byId("site-name"), state.name);
  patch(byId("panel"), view.panel());
  patch(byId("prompt"), (tool ?? view).prompt?.());
  patch(byId("cover"), !tool && view.cover?.());
  byId("app").classList.toggle("mapless", !view.layer);
  byId("app").classList.toggle("picking", Boolean(tool));
  byId("panel").inert = Boolean(tool);
  showMap(tool?.layer ?? view.layer?.() ?? {});
}

/** The second click of a double one would land on whatever the first had put there, such as the map. */
function ignoreRepeat(event) {
  if (event.detail < 2 || !event.target.closest("button:not(#zoom *), canvas")) return;
  event.preventDefault();
  event.stopPropagation();
}

addEventListener("click", ignoreRepeat, { capture: true });
await signIn();
byId("app").hidden = false;
navigate();
addEventListener("hashchange", navigate);
onUpdate(render);
