// Laying a plan out in metres: from one known distance, or from two known spots.

import { ask, field, numberOf } from "./dialogs.js";
import { h } from "./dom.js";
import { aligned, apply, distance, numbersOf, scaled, toCentimetres, xyOf } from "./geometry.js";
import { camera } from "./map.js";
import { pick } from "./picking.js";
import { shownPicture } from "./pictures.js";
import { editSite, isShown, shownPoints, state } from "./state.js";
import { row, rows } from "./widgets.js";
import { coordinates } from "./words.js";

const LEAST_PIXELS_APART = 10;

/** A model's cells without a floor show on every floor, so they count only where there is one. */
export const isSurveyed = () =>
  shownPoints().length > 0 ||
  state.cells.some(
    (storey) => isShown(storey) && storey.xy.length && (storey.floor || state.storeys.length === 1),
  );

async function pickPixels(prompts) {
  const points = await pick(prompts);
  const pixels = points.map((point) => apply(shownPicture().matrix.inverse(), point));
  if (distance(...pixels) < LEAST_PIXELS_APART)
    throw new Error("Those two points are too close. Choose two far apart.");
  return pixels;
}

export async function setScale() {
  const pixels = await pickPixels([
    "Tap one end of something long whose length you know",
    "Tap its other end",
  ]);
  await ask({
    title: "How far apart are they?",
    body: [
      field("Distance in metres", "metres", { inputmode: "decimal" }),
      isSurveyed() &&
        h(
          "p.problem",
          "This floor's survey keeps its coordinates, so it will shift against the picture. ",
          "To match the two, align instead.",
        ),
    ],
    submit({ metres }) {
      const length = numberOf(metres, "The distance");
      if (length <= 0) throw new Error("The distance must be more than 0");
      return layPlan(scaled(length / distance(...pixels), shownPicture().height));
    },
  });
}

export async function align() {
  const pixels = await pickPixels([
    "Tap a spot whose coordinates you know",
    "Tap a second one, far from the first",
  ]);
  const known = [
    ...state.site.sniffers.filter(isShown).map((sniffer) => [sniffer.name, sniffer]),
    ...shownPoints().map(({ id, place }) => [`Point ${id}`, place]),
  ];
  const pair = (which) =>
    h(
      "div.pair",
      ["x", "y"].map((axis) => field(`${which} spot: ${axis}`, which + axis, { autocapitalize: "off" })),
    );
  await ask({
    title: "Where are they, in metres?",
    body: [
      pair("First"),
      pair("Second"),
      h(
        "label.check",
        h("input", { type: "checkbox", name: "mirrored" }),
        "Mirrored: with x to the right, y runs down",
      ),
      known.length > 0 &&
        h(
          "details",
          h("summary", "Known coordinates"),
          rows(known.map(([name, place]) => row(name, null, coordinates(place)))),
        ),
    ],
    submit(typed) {
      const places = ["First", "Second"].map((which) =>
        ["x", "y"].map((axis) => numberOf(typed[which + axis], axis)),
      );
      if (distance(...places) === 0) throw new Error("The two spots must differ");
      return layPlan(aligned(pixels, places, Boolean(typed.mirrored)));
    },
  });
}

/** Zones and sniffers that were drawn on the picture move with it. */
async function layPlan(toMetres) {
  const { plan, matrix } = shownPicture();
  const shift = toMetres.multiply(matrix.inverse());
  const moved = (point) => toCentimetres(apply(shift, point));
  const carried = (things, change) =>
    things.map((one) => (plan.to_metres && isShown(one) ? { ...one, ...change(one) } : one));
  await editSite(({ plans, zones, sniffers }) => ({
    plans: plans.map((one) => (isShown(one) ? { ...one, to_metres: numbersOf(toMetres) } : one)),
    zones: carried(zones, ({ polygon }) => ({ polygon: polygon.map(moved) })),
    sniffers: carried(sniffers, (sniffer) => {
      const [x, y] = moved(xyOf(sniffer));
      return { x, y };
    }),
  }));
  camera.reset();
}
