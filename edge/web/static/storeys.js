// Which storeys a site has. A storey is `{ floor, building }`, and "" is a label that was never given.

import { naturally } from "./words.js";

export const LABELS = ["floor", "building"];

const loosely = new Intl.Collator("en", { numeric: true, sensitivity: "accent" }).compare;

/** Whether two floors or buildings are one: "Ground" is "ground", and "01" is "1". */
const alike = (one, other) => one === other || loosely(one, other) === 0;

/** As in the site file, a floor or building that either side leaves out matches any. */
export const sameStorey = (one, other) =>
  LABELS.every((label) => !one[label] || !other[label] || alike(one[label], other[label]));

/**
 * The storeys of `places`, in order. `surveyed` are the places of the survey's points and walks.
 *
 * A survey names the floor of all its points or of none. So where it names none, and there is only one, that
 * floor stays nameless whatever a plan or a model calls it. The same goes for the building.
 */
export function storeysOf(places, surveyed) {
  const detail = ({ floor, building }) => Boolean(floor) + Boolean(building);
  const storeys = [];
  for (const place of [...places].sort((one, other) => detail(other) - detail(one))) {
    const { floor, building } = place;
    if (!storeys.some((known) => sameStorey(known, place))) storeys.push({ floor, building });
  }
  for (const label of LABELS) {
    const isNameless = surveyed.length > 0 && surveyed.every((place) => !place[label]);
    if (isNameless && storeys.every((storey) => alike(storey[label], storeys[0][label]))) {
      for (const storey of storeys) storey[label] = "";
    }
  }
  return storeys.sort(
    (one, other) => naturally(one.building, other.building) || naturally(one.floor, other.floor),
  );
}
