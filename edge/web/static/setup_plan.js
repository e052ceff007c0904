// A floor's plan: uploading, replacing and removing it. A plan is also how a floor is added.

import { call, PICTURE_TIMEOUT_MS } from "./api.js";
import { ask, confirmLoss, field } from "./dialogs.js";
import { distance } from "./geometry.js";
import { camera } from "./map.js";
import { pictureProblem, shownPicture } from "./pictures.js";
import { align, isSurveyed, setScale } from "./setup_scale.js";
import { editSite, isShown, refreshSurvey, shownPlan, showStorey, state } from "./state.js";
import { sameStorey } from "./storeys.js";
import { button, buttons, card, iconButton, note, row, rows } from "./widgets.js";
import { sentence, storeyName } from "./words.js";

export function planCard() {
  const [plan, picture] = [shownPlan(), shownPicture()];
  if (!plan) {
    const why = "With a plan you survey by tapping it. Without one, you can still survey room by room.";
    return card("Floor plan", null, note(why), button("Upload a plan", uploadPlan, { tone: "primary" }));
  }
  const tone = (advised) => ({ tone: advised && !plan.to_metres ? "primary" : "plain", disabled: !picture });
  return card(
    "Floor plan",
    button("Add a floor", addFloor, { tone: "link" }),
    rows([
      row(
        storeyName(state.storey),
        describe(plan, picture),
        iconButton("rename", "Replace the picture", uploadPlan),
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
  if (!picture) return sentence(pictureProblem() ?? "Loading…");
  if (!plan.to_metres) return isSurveyed() ? "Not yet aligned to the survey" : "No scale yet";
  const side = (corner) => distance(picture.corners[0], picture.corners[corner]).toFixed(1);
  return `${side(1)} × ${side(3)} m`;
}

const nameField = (label, name, value) => field(label, name, { value, maxlength: 40, pattern: ".*\\S.*" });

/** For the shown floor, which keeps its name or its lack of one. Only an empty site's is named here. */
export function uploadPlan() {
  const { storey, storeys } = state;
  return askForPicture(
    storeys.length > 1 ? `Upload a plan: ${storeyName(storey)}` : "Upload a floor plan",
    [
      storeys.length === 0 && nameField("Floor", "floor", storey.floor),
      shownPlan() && note("It takes the place of the present one, and must be scaled or aligned anew."),
    ],
    ({ floor = storey.floor }) => ({ ...storey, floor: floor.trim() }),
  );
}

function addFloor() {
  const { floor, building } = state.storey;
  const fields = [
    nameField("The new floor's name", "floor"),
    Boolean(building) && nameField("Building", "building", building),
    !floor && nameField("A name for the floor that you already have", "present"),
  ];
  return askForPicture("Add a floor", fields, async ({ floor, building = "", present }) => {
    const added = { floor: floor.trim(), building: building.trim() };
    const known = state.storeys.map((storey) => ({ ...storey, floor: storey.floor || present.trim() }));
    if (known.some((storey) => sameStorey(storey, added))) {
      throw new Error(`The site has ${storeyName(added)} already. Give the new floor another name.`);
    }
    if (present) await nameTheOnlyFloor(present.trim());
    return added;
  });
}

/** What has no floor would otherwise lie on every floor, and such a survey cannot be trained on. */
async function nameTheOnlyFloor(floor) {
  await call("survey/label", { floor }).then(refreshSurvey);
  const named = (things) => things.map((one) => ({ ...one, floor }));
  await editSite(({ plans, zones, sniffers }) => ({
    plans: named(plans),
    zones: named(zones),
    sniffers: named(sniffers),
  }));
}

/** Makes the picture the plan of the storey that `storeyOf(typed)` gives, and shows that storey. */
async function askForPicture(title, fields, storeyOf) {
  const accept = "image/png,image/jpeg,image/webp,image/gif,image/bmp";
  async function submit({ picture, ...typed }) {
    if (picture.size > state.max_plan_bytes) {
      throw new Error(`The picture is over the limit of ${state.max_plan_bytes >> 20} MiB. Save it smaller.`);
    }
    const { name } = await call("plan/put", { content: await base64Of(picture) }, PICTURE_TIMEOUT_MS);
    const plan = { image: name, ...(await storeyOf(typed)) };
    await editSite(({ plans }) => ({ plans: [...plans.filter((one) => !sameStorey(one, plan)), plan] }));
    return plan;
  }
  const body = [field("Picture", "picture", { type: "file", accept }), fields];
  showStorey(await ask({ title, body, confirm: "Upload", submit }));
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
