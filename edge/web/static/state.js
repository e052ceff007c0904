// What the page knows about the site, and which floor it shows.

import { call, load } from "./api.js";
import { naturally } from "./words.js";

const FIRST_STOREY = { floor: "1", building: "" };
const changes = new EventTarget();
let mapVersion = null;
let chosenStorey = null;

export const state = {
  name: "",
  site: { zones: [], plans: [], sniffers: [] },
  model: null, // the live model's id
  cells: [], // for each storey of the model: { floor, building, xy, zones }
  survey: { points: [], coverage: [], suggestion: null },
  positions: [],
  selected: null, // a device's name
  storeys: [],
  storey: FIRST_STOREY,
};

/** Changes the state, and has the page drawn again. Call it with nothing after a view's own state changed. */
export function update(fields = {}) {
  Object.assign(state, fields);
  if (fields.site || fields.survey) findStoreys();
  changes.dispatchEvent(new Event("change"));
}

export const onUpdate = (listener) => changes.addEventListener("change", listener);

export function showStorey(place) {
  chosenStorey = state.storeys.find((storey) => sameStorey(storey, place)) ?? state.storey;
  update({ storey: chosenStorey });
}

/** As in the site file, a floor or building that either side leaves out matches any. */
export const sameStorey = (one, other) =>
  ["floor", "building"].every((key) => !one[key] || !other[key] || one[key] === other[key]);

export const isShown = (thing) => sameStorey(thing, state.storey);

export const isLocated = (place) => place.x !== null;

export const shownPlan = () => state.site.plans.findLast(isShown);

export const shownCells = () => state.cells.filter(isShown).flatMap(({ xy }) => xy);

export const shownPoints = () =>
  state.survey.points.filter(({ place }) => isLocated(place) && isShown(place));

export async function refreshMap() {
  const response = await load("map");
  if (mapVersion && response.headers.get("ETag") === mapVersion) return;
  update(await response.json());
  mapVersion = response.headers.get("ETag");
}

export const refreshSurvey = async () => update({ survey: await call("survey/list") });

/** Saves the fields that `change(site)` returns. The site is read anew, since someone else may be editing. */
export async function editSite(change) {
  const site = await call("site/get");
  await call("site/set", { site: { ...site, ...change(site) } });
  await refreshMap();
}

function findStoreys() {
  const { site, cells, survey } = state;
  const all = [...cells, ...survey.points.map(({ place }) => place), ...site.plans, ...site.zones];
  const detail = ({ floor, building }) => Boolean(floor) + Boolean(building);
  const storeys = [];
  for (const { floor, building } of all.sort((one, other) => detail(other) - detail(one))) {
    if (!storeys.some((known) => sameStorey(known, { floor, building }))) storeys.push({ floor, building });
  }
  storeys.sort((one, other) => naturally(one.building, other.building) || naturally(one.floor, other.floor));
  state.storeys = storeys;
  state.storey =
    storeys.find((one) => chosenStorey && sameStorey(one, chosenStorey)) ?? storeys[0] ?? FIRST_STOREY;
}
