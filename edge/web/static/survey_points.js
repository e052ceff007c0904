// What has been surveyed, with ways to undo, redo and delete it.

import { call } from "./api.js";
import { confirmLoss, toast } from "./dialogs.js";
import { h } from "./dom.js";
import { hasMap } from "./map.js";
import { roomNames } from "./places.js";
import { dismiss, isRunning, progress } from "./recording.js";
import { isLocated, isShown, refreshSurvey, state, surveyedPlaces } from "./state.js";
import { button, card, iconButton, leftOut, note, row, rows, titled } from "./widgets.js";
import { coordinates, counted, moment, percent } from "./words.js";

const MAX_ROWS = 30;

export const titleOf = ({ id, place, path }) =>
  isLocated(place) ? `${path.length ? "Walk" : "Point"} ${id}` : place.zone;

export function pointsCard(redo) {
  const { points, coverage, outdated } = state.survey;
  const covered = coverage.find(isShown);
  function entry(point) {
    const { id, place, path, heard, time } = point;
    const quality =
      id in outdated ? `lacks ${outdated[id].join(", ")}` : counted(Object.keys(heard).length, "source");
    return row(
      titleOf(point),
      `${isLocated(place) ? coordinates(place) : moment(time)} · ${quality}`,
      !path.length && iconButton("redo", `Redo ${titleOf(point)}`, () => redo(point)),
      iconButton("delete", `Delete ${titleOf(point)}`, () => confirmDrop(point)),
    );
  }
  const here = points.filter(({ place }) => isShown(place)).reverse();
  return card(
    counted(points.length, "recording"),
    button("Undo", undo, { tone: "link", disabled: isRunning() || !points.length }),
    covered &&
      h("label.inline", h("progress.good", { value: covered.share }), `${percent(covered.share)} covered`),
    hasMap() &&
      !state.site.zones.some(isShown) &&
      note("With no zones drawn, the area to cover lies between your points: start at the far corners."),
    rows(here.slice(0, MAX_ROWS).map(entry)) ||
      note("Each is kept on the gateway, so you can stop and go on tomorrow."),
    leftOut(here, MAX_ROWS, "Tap one on the map to redo it; `wideep survey drop` deletes any."),
    points.length >= 3 &&
      note("When the floor is covered, ", h("a", { href: "#health" }, "train a model"), "."),
  );
}

/** What has just been recorded goes at once; anything older, only after a question. */
function undo() {
  const last = state.survey.points.at(-1);
  return progress.point?.id === last.id ? drop(last) : confirmDrop(last);
}

const confirmDrop = (point) =>
  confirmLoss(`Delete ${titleOf(point)}?`, `It was recorded on ${moment(point.time)}.`, "Delete", () =>
    drop(point),
  );

async function drop(point) {
  await call("survey/drop", { ids: [point.id] });
  if (!isRunning()) dismiss();
  await refreshSurvey();
  toast(`${titleOf(point)} is deleted.`);
}

export function roomTiles(record) {
  const tile = (room) => {
    const count = surveyedPlaces().filter((place) => place.zone === room && isShown(place)).length;
    const content = titled(room, count ? counted(count, "recording") : "Not recorded yet");
    return button(content, () => record(room), { tone: "card", disabled: isRunning() });
  };
  return roomNames().length
    ? h("div.tiles", roomNames().map(tile))
    : note("Each room that you record appears here.");
}
