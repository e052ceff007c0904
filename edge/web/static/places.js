// Places on the shown floor, as a survey names them.

import { field } from "./dialogs.js";
import { h } from "./dom.js";
import { toCentimetres } from "./geometry.js";
import { state } from "./state.js";
import { naturally } from "./words.js";

/** The place at a point or, with no point, a room. */
export function placeAt(point, zone = "") {
  if (!point) return { ...(state.storeys.length ? state.storey : {}), zone: zone.trim() };
  const [x, y] = toCentimetres(point);
  return { ...state.storey, x, y };
}

export function roomNames() {
  const surveyed = state.survey.points.map(({ place }) => place.zone);
  const names = [
    ...state.cells.flatMap(({ zones }) => zones),
    ...state.site.zones.map(({ name }) => name),
    ...surveyed,
  ];
  return [...new Set(names)].filter(Boolean).sort(naturally);
}

export const roomField = () => [
  field("Room", "zone", { list: "rooms", maxlength: 80 }),
  h(
    "datalist",
    { id: "rooms" },
    roomNames().map((value) => h("option", { value })),
  ),
];
