// The live view: where every device is, and more about the chosen one.

import { call, get } from "./api.js";
import { toast } from "./dialogs.js";
import { byId, h } from "./dom.js";
import { deviceAt, follow } from "./dots.js";
import { drawHeat } from "./heat.js";
import { hasMap } from "./map.js";
import { hue } from "./pen.js";
import { pick, tool } from "./picking.js";
import { every } from "./polling.js";
import { askForRoom, placeAt, roomNames } from "./places.js";
import { isLocated, isShown, modelHasXy, showStorey, state, update } from "./state.js";
import { sameStorey } from "./storeys.js";
import { button, card, facts, iconButton, leftOut, note, pill, rows, titled } from "./widgets.js";
import { coordinates, naturally, storeyName } from "./words.js";

const MAX_ROWS = 50;
const SEARCH_FROM = 8;
const TONES = { live: "good", unknown: "warn", stale: "warn", away: "plain" };

let search = "";
let heat = null; // { device, time, cells }

export function openLive(signal) {
  search = "";
  every(500, refresh, signal);
  return { panel, cover, layer: () => ({ dots: true, tap, draw }) };
}

const chosen = () => state.positions.find(({ device }) => device === state.selected);

async function refresh() {
  const before = chosen();
  const positions = (await get("positions")).sort((one, other) => naturally(one.device, other.device));
  follow(positions);
  update({ positions });
  const fix = chosen();
  const hasLeft = fix && before && isShown(before) && !sameStorey(before, fix);
  if (hasLeft && !tool) showStorey(fix); // never from under a finger that is about to tap
  await refreshHeat();
}

async function refreshHeat() {
  const fix = chosen();
  if (!fix || (heat?.device === fix.device && heat.time === fix.time)) return;
  const cells = isLocated(fix) ? await get(`posterior?${new URLSearchParams({ device: fix.device })}`) : [];
  heat = { device: fix.device, time: fix.time, cells };
  update();
}

function select(selected) {
  heat = null;
  update({ selected });
  if (chosen() && !isShown(chosen())) showStorey(chosen());
  byId("panel").querySelector(".chosen")?.scrollIntoView({ block: "nearest" });
}

const tap = (point, reachM) => select(deviceAt(point, reachM) ?? null);

function draw(pen) {
  const storey = state.cells.find(isShown);
  if (heat && heat.device === state.selected && storey?.xy.length) drawHeat(pen, heat.cells, storey);
}

function panel() {
  if (!state.model) return firstSteps();
  const { positions } = state;
  const matches = ({ device, zone }) =>
    `${device}\n${zone ?? ""}`.toLowerCase().includes(search.toLowerCase());
  const found = positions.map((fix, index) => [fix, hue(index)]).filter(([fix]) => matches(fix));
  const live = positions.filter((fix) => fix.state === "live").length;
  const oninput = ({ target }) => {
    search = target.value.trim();
    update();
  };
  return [
    h("div.chosen", chosen() && details(chosen())),
    card(
      "Devices",
      h("small", `${live} of ${positions.length} live`),
      (positions.length > SEARCH_FROM || search !== "") &&
        h("input", { type: "search", placeholder: "Find a device or zone", oninput }),
      rows(found.slice(0, MAX_ROWS).map(([fix, tint]) => deviceRow(fix, tint))),
      leftOut(found, MAX_ROWS, "Search to find one."),
      search !== "" && found.length === 0 && note("None matches."),
      positions.length === 0 &&
        note("No device has been heard yet. Enrol one under ", h("a", { href: "#setup" }, "Set-up"), "."),
    ),
  ];
}

function whereabouts(fix) {
  if (fix.state === "away") return "Not heard";
  const storey = state.storeys.length > 1 && storeyName(fix);
  return [fix.zone || (isLocated(fix) && coordinates(fix)), storey].filter(Boolean).join(" · ");
}

function deviceRow(fix, tint) {
  const isChosen = fix.device === state.selected;
  const content = [
    h("span.swatch", { style: `background: var(--${fix.state === "live" ? tint : "faint"})` }),
    titled(fix.device, whereabouts(fix)),
    pill(fix.state, TONES[fix.state]),
  ];
  return h(
    "li",
    button(content, () => select(isChosen ? null : fix.device), {
      tone: "row",
      "aria-pressed": `${isChosen}`,
    }),
  );
}

const details = (fix) =>
  card(
    fix.device,
    iconButton("close", "Close", () => select(null)),
    facts({
      Zone: fix.zone || "–",
      ...(isLocated(fix) && { Position: coordinates(fix) }),
      ...(fix.radius_m !== null && { Within: `${fix.radius_m.toFixed(1)} m` }),
      Sources: fix.sources,
    }),
    button("I am really here", () => correct(fix.device)),
  );

/** Adds a survey point where the user says that the device is. */
async function correct(device) {
  const start = (place) => call("survey/start", { place, devices: [device], settle_s: 0 });
  if (modelHasXy()) {
    const [point] = await pick([`Tap where ${device} really is`], { editing: false });
    await start(placeAt(point));
  } else {
    await askForRoom(`Where is ${device}?`, start);
  }
  toast("The next model that you train will learn from this point.");
  location.hash = "survey";
}

function firstSteps() {
  const step = (view, title, detail) => h("li", h("a.row", { href: `#${view}` }, titled(title, detail)));
  return card(
    "Three steps to a live map",
    null,
    h(
      "ol.rows.steps",
      step("setup", "Set up", "Enrol the device that you carry, and add a floor plan."),
      step("survey", "Survey", "Walk round, and tap where you stand."),
      step("health", "Train", "Turn the survey into a model."),
    ),
  );
}

/** A model without coordinates has no map, so its rooms are shown as tiles. */
function cover() {
  if (!state.model) return !hasMap() && note("The map appears here once there is a plan or a model.");
  if (modelHasXy()) return null;
  const tile = (room) => {
    const inside = state.positions.filter((fix) => fix.zone === room && isShown(fix));
    return card(
      room,
      null,
      inside.length ? inside.map((fix) => pill(fix.device, TONES[fix.state])) : note("Empty"),
    );
  };
  return h("div.tiles", roomNames().map(tile));
}
