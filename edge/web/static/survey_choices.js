// What the surveyor chooses before recording: the device that they carry, and points, a walk or rooms.

import { call } from "./api.js";
import { h } from "./dom.js";
import { hasMap } from "./map.js";
import { dismiss, isRunning, progress } from "./recording.js";
import { isLocated, surveyedPlaces, update } from "./state.js";
import { card, dropdown, note, segmented } from "./widgets.js";

const CARRIED_KEY = `wideep surveyor ${location.pathname}`;
const MODES = Object.entries({ points: "Points", walk: "Walk", rooms: "Rooms" });
const ROOMS_ONLY = "This finds rooms only. For positions too, first add a floor plan with a scale.";
const ROOMS_LEFT_OUT =
  "Once there are points, training leaves out the recordings of rooms. Draw them as zones.";

let devices = null;
let chosenMode = null;

export async function refreshDevices() {
  devices = (await call("device/list")).map(({ name }) => name);
  update();
}

export function carried() {
  if (devices?.length === 1) return devices[0];
  return devices?.find((name) => name === localStorage.getItem(CARRIED_KEY)) ?? null;
}

const hasPoints = () => surveyedPlaces().some(isLocated);
const hasRooms = () => !surveyedPlaces().every(isLocated);

/** Training uses only the recordings with coordinates if there are any, so rooms are not offered then. */
export function mode() {
  if (progress.phase === "walking") return "walk";
  if (isRunning()) return isLocated(progress.place) ? "points" : "rooms";
  if (hasPoints()) return chosenMode === "walk" ? "walk" : "points";
  if (!hasMap()) return "rooms";
  return chosenMode ?? (hasRooms() ? "rooms" : "points");
}

export function choicesCard() {
  if (devices?.length === 0) {
    const setUp = h("a", { href: "#setup" }, "Set-up");
    return card("Survey", null, note("First enrol the device that you carry, under ", setUp, "."));
  }
  const names = (devices ?? []).map((name) => [name, name]);
  return card(
    "Survey",
    hasMap() && segmented(MODES.slice(0, hasPoints() ? 2 : 3), mode(), chooseMode),
    h("label.inline", "I carry", dropdown("I carry", [[null, "Choose…"], ...names], carried(), carry)),
    mode() === "rooms" ? !hasMap() && note(ROOMS_ONLY) : hasRooms() && note(ROOMS_LEFT_OUT),
  );
}

function carry(name) {
  localStorage.setItem(CARRIED_KEY, name ?? "");
  update();
}

function chooseMode(wanted) {
  chosenMode = wanted;
  if (!isRunning()) dismiss();
}
