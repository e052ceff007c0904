// What the page knows about the site, and which floor it shows.

import { call, jsonOf, load } from "./api.js";
import { sameStorey, storeysOf } from "./storeys.js";

const FIRST_STOREY = { floor: "1", building: "" };
const changes = new EventTarget();
let mapVersion = null;
let chosenStorey = null;

export const state = {
  name: "",
  site: { zones: [], plans: [], sniffers: [] },
  model: null, // the live model's id
  cells: [], // for each storey of the model: { floor, building, xy, zones }
  max_plan_bytes: 0,
  survey_reach_m: 0,
  survey: { points: [], outdated: {}, coverage: [], suggestion: null },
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

export const isShown = (thing) => sameStorey(thing, state.storey);

export const isLocated = (place) => place.x !== null;

/** False for a model of rooms alone. */
export const modelHasXy = () => state.cells.some(({ xy }) => xy.length);

export const surveyedPlaces = () => state.survey.points.map(({ place }) => place);

export const shownPlan = () => state.site.plans.findLast(isShown);

export const shownCells = () => state.cells.filter(isShown).flatMap(({ xy }) => xy);

export const shownPoints = () =>
  state.survey.points.filter(({ place }) => isLocated(place) && isShown(place));

export async function refreshMap() {
  const answer = await load("map");
  if (mapVersion && answer.headers.get("ETag") === mapVersion) return;
  update(await jsonOf(answer));
  mapVersion = answer.headers.get("ETag");
}

export const refreshSurvey = async () => update({ survey: await call("survey/list") });

/** Saves the fields that `change(site)` returns. The site is read anew, since someone else may be editing. */
export async function editSite(change) {
  const site = await call("site/get");
  await call("site/set", { site: { ...site, ...change(site) } });
  await refreshMap();
}

function findStoreys() {
  const [{ cells, site }, places] = [state, surveyedPlaces()];
  const storeys = storeysOf([...places, ...cells, ...site.plans, ...site.zones], places.filter(isLocated));
  state.storeys = storeys;
  state.storey =
    storeys.find((one) => chosenStorey && sameStorey(one, chosenStorey)) ?? storeys[0] ?? FIRST_STOREY;
}
