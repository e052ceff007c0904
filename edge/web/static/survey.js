// The survey view: record a point, a walk or a room.

import { call } from "./api.js";
import { ask, toast } from "./dialogs.js";
import { h } from "./dom.js";
import { nearest, toCentimetres, xyOf } from "./geometry.js";
import { hasMap } from "./map.js";
import { placeAt, roomField } from "./places.js";
import { every } from "./polling.js";
import { command, dismiss, isRunning, progress, refreshProgress } from "./recording.js";
import { isLocated, isShown, refreshSurvey, shownPoints, state, update } from "./state.js";
import { drawSurvey } from "./survey_marks.js";
import { pointsCard, roomTiles, titleOf } from "./survey_points.js";
import { button, buttons, card, dropdown, note, segmented, signalBars } from "./widgets.js";
import { counted, storeyName } from "./words.js";

const CARRIED_KEY = `wideep surveyor ${location.pathname}`;
const MODES = [
  ["points", "Points"],
  ["walk", "Walk"],
  ["rooms", "Rooms"],
];

let devices = null;
let signals = {};
let chosenMode = null;

const carried = () =>
  devices?.find((name) => name === localStorage.getItem(CARRIED_KEY)) ??
  (devices?.length === 1 ? devices[0] : null);

/** Training uses the recordings that have coordinates if there are any, so the two kinds do not mix. */
const hasPoints = () => state.survey.points.some(({ place }) => isLocated(place));
const hasRooms = () => state.survey.points.some(({ place }) => !isLocated(place));

function mode() {
  if (!hasMap() && !hasPoints()) return "rooms";
  if (isRunning())
    return progress.phase === "walking" ? "walk" : isLocated(progress.place) ? "points" : "rooms";
  if (hasPoints()) return chosenMode === "walk" ? "walk" : "points";
  return chosenMode ?? (hasRooms() ? "rooms" : "points");
}

export function openSurvey(signal) {
  async function refreshLists() {
    devices = (await call("device/list")).map(({ name }) => name);
    await refreshSurvey();
  }
  async function refreshSignals() {
    const name = carried();
    signals = name && !isRunning() ? await call("device/signal", { name }) : signals;
    update();
  }
  every(10_000, refreshLists, signal);
  every(1000, refreshSignals, signal);
  every(300, refreshProgress, signal);
  return {
    panel: () => [recorderCard(), signalCard(), pointsCard(redo)],
    prompt,
    cover: () =>
      mode() === "rooms"
        ? roomTiles(recordRoom)
        : !hasMap() && note("Give this floor's plan its scale, under Set-up."),
    layer: () => ({ tap, draw: drawSurvey }),
  };
}

function start(request) {
  if (!carried())
    throw new Error(
      devices?.length ? "First choose the device that you carry." : "First enrol a device, under Set-up.",
    );
  return command("start", { devices: [carried()], ...request });
}

const redo = ({ id, place }) => start({ place, replace: id });

const recordRoom = (zone) => start({ place: placeAt(null, zone) });

const askForRoom = () =>
  ask({
    title: "Which room are you in?",
    body: roomField(),
    confirm: "Record",
    submit: ({ zone }) => recordRoom(zone),
  });

async function tap(point, reachM) {
  if (progress.phase === "walking") {
    const [x, y] = toCentimetres(point);
    return command("corner", { x, y });
  }
  if (isRunning()) return toast("Still recording. Wait for the meter, or cancel.");
  if (mode() === "walk") return start({ place: placeAt(point), walk: true });
  const stay = nearest(
    shownPoints().filter(({ path }) => !path.length),
    ({ place }) => xyOf(place),
    point,
    reachM / 2,
  );
  if (stay) {
    const body = h("p", "The new recording takes its place once it is saved.");
    return ask({
      title: `Redo ${titleOf(stay).toLowerCase()}?`,
      body,
      confirm: "Redo",
      submit: () => redo(stay),
    });
  }
  return start({ place: placeAt(point) });
}

function instruction() {
  const { phase, place, point, message } = progress;
  const { suggestion } = state.survey;
  if (phase === "settling") return "Stand still…";
  if (phase === "recording")
    return isLocated(place) ? "Recording. Turn round slowly." : `Recording. Walk round ${place.zone}.`;
  if (phase === "walking")
    return `Walk steadily, and tap each corner as you reach it (${counted(Math.max((point?.path.length ?? 1) - 1, 0), "corner")})`;
  if (phase === "failed") return `Not saved: ${message}`;
  const elsewhere = suggestion && isLocated(suggestion) && !isShown(suggestion) && shownPoints().length > 0;
  if (phase === "saved")
    return `Saved. Move on${elsewhere ? ` to ${storeyName(suggestion)}` : ""}. ${message}`;
  return {
    points: "Tap where you stand",
    walk: "Tap where you start, and set off",
    rooms: "Go to a room, and record it",
  }[mode()];
}

function prompt() {
  const stop = (keep) => () => command("stop", { keep });
  const walking = progress.phase === "walking";
  return [
    h(`span.${{ saved: "good", failed: "bad" }[progress.phase] ?? "plain"}`, instruction()),
    buttons(
      isRunning() && button("Cancel", stop(false)),
      walking && button("Finish", stop(true), { tone: "primary", disabled: !progress.point }),
      !isRunning() && mode() === "rooms" && button("Record a room", askForRoom, { tone: "primary" }),
    ),
    isRunning() && !walking && h("progress", { value: progress.share, "aria-label": "Recorded so far" }),
  ];
}

function recorderCard() {
  if (devices?.length === 0) {
    return card(
      "Survey",
      null,
      note("First enrol the device that you carry, under ", h("a", { href: "#setup" }, "Set-up"), "."),
    );
  }
  const choices = [...(carried() ? [] : [[null, "Choose…"]]), ...(devices ?? []).map((name) => [name, name])];
  const carry = (name) => {
    localStorage.setItem(CARRIED_KEY, name);
    update();
  };
  const choose = (wanted) => {
    chosenMode = wanted;
    if (!isRunning()) dismiss();
  };
  return card(
    "Survey",
    hasMap() && segmented(MODES.slice(0, hasPoints() ? 2 : 3), mode(), choose),
    h("label.inline", "I carry", dropdown("I carry", choices, carried(), carry)),
    mode() !== "rooms" &&
      hasRooms() &&
      note(
        "Once there are points, training leaves out the rooms recorded without a plan. Draw those as zones.",
      ),
    mode() === "rooms" &&
      !hasMap() &&
      note("This finds rooms only. For positions too, first add a floor plan with a scale."),
  );
}

const signalCard = () =>
  card(
    "Signal",
    h("small", "dBm"),
    signalBars(isRunning() ? progress.signals : signals) ||
      note(carried() ? `No sniffer hears ${carried()} now.` : "No device is chosen."),
  );
