// A floor's plan: uploading it, and laying it out in metres.

import { call } from "./api.js";
import { ask, confirmLoss, field, numberOf } from "./dialogs.js";
import { h } from "./dom.js";
import { aligned, apply, distance, numbersOf, scaled, toCentimetres, xyOf } from "./geometry.js";
import { camera } from "./map.js";
import { pick } from "./picking.js";
import { shownPicture } from "./pictures.js";
import {
  editSite,
  isShown,
  sameStorey,
  shownCells,
  shownPlan,
  shownPoints,
  showStorey,
  state,
} from "./state.js";
import { button, buttons, card, iconButton, note, row, rows } from "./widgets.js";
import { coordinates, storeyName } from "./words.js";

const LEAST_PIXELS_APART = 10;

const isSurveyed = () => shownCells().length + shownPoints().length > 0;

export function planCard() {
  const [plan, picture] = [shownPlan(), shownPicture()];
  if (!plan) {
    const why = "With a plan you survey by tapping it. Without one, you can still survey room by room.";
    return card("Floor plan", null, note(why), button("Upload a plan", uploadPlan, { tone: "primary" }));
  }
  const tone = (advised) => ({ tone: advised && !plan.to_metres ? "primary" : "plain", disabled: !picture });
  return card(
    "Floor plan",
    button("Upload", uploadPlan, { tone: "link" }),
    rows([
      row(
        storeyName(state.storey),
        describe(plan, picture),
        iconButton("delete", "Remove the plan", removePlan),
      ),
    ]),
    buttons(
      button("Set the scale", setScale, tone(!isSurveyed())),
      button("Align to a survey", align, tone(isSurveyed())),
    ),
  );
}

function describe(plan, picture) {
  if (!plan.to_metres) return isSurveyed() ? "Not yet aligned to the survey" : "No scale yet";
  const side = (corner) => distance(picture.corners[0], picture.corners[corner]).toFixed(1);
  return picture ? `${side(1)} × ${side(3)} m` : "Loading…";
}

export async function uploadPlan() {
  const { floor, building } = state.storey;
  const storey = await ask({
    title: "Upload a floor plan",
    body: [
      field("Picture", "picture", {
        type: "file",
        accept: "image/png,image/jpeg,image/webp,image/gif,image/bmp",
      }),
      field("Floor", "floor", { value: floor, required: Boolean(floor), maxlength: 40 }),
      Boolean(building) && field("Building", "building", { value: building, maxlength: 40 }),
      note("A new name adds a floor. A floor that has a plan gets this one instead."),
    ],
    confirm: "Upload",
    async submit({ picture, floor, building = "" }) {
      if (picture.size > state.max_plan_bytes) {
        throw new Error(
          `The picture is over the limit of ${state.max_plan_bytes >> 20} MiB. Save it smaller.`,
        );
      }
      const { name } = await call("plan/put", { content: await base64Of(picture) });
      const plan = { image: name, floor: floor.trim(), building: building.trim() };
      await editSite(({ plans }) => ({ plans: [...plans.filter((one) => !sameStorey(one, plan)), plan] }));
      return plan;
    },
  });
  showStorey(storey);
  camera.reset();
}

const base64Of = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });

const removePlan = () =>
  confirmLoss("Remove this floor's plan?", "Its zones and its survey stay.", "Remove", () =>
    editSite(({ plans }) => ({ plans: plans.filter((plan) => !isShown(plan)) })),
  );

async function pickPixels(prompts) {
  const points = await pick(prompts);
  const pixels = points.map((point) => apply(shownPicture().matrix.inverse(), point));
  if (distance(...pixels) < LEAST_PIXELS_APART)
    throw new Error("Those two points are too close. Choose two far apart.");
  return pixels;
}

async function setScale() {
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
          "This floor's survey keeps its coordinates, so it will shift against the picture. To match the two, align instead.",
        ),
    ],
    submit({ metres }) {
      const length = numberOf(metres, "The distance");
      if (length <= 0) throw new Error("The distance must be more than 0");
      return layPlan(scaled(length / distance(...pixels), shownPicture().height));
    },
  });
}

async function align() {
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
