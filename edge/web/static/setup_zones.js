// Drawing, naming and removing zones.

import { ask, confirmLoss, field } from "./dialogs.js";
import { toCentimetres } from "./geometry.js";
import { canDraw } from "./map.js";
import { pick } from "./picking.js";
import { editSite, isShown, state } from "./state.js";
import { button, card, iconButton, note, row, rows } from "./widgets.js";

export function zonesCard() {
  const names = [...new Set(state.site.zones.filter(isShown).map(({ name }) => name))];
  const named = state.cells.filter(isShown).flatMap(({ zones }) => zones);
  const zoneRow = (name) =>
    row(
      name,
      state.model && !named.includes(name) && "Not surveyed: no device can be placed here",
      iconButton("rename", `Rename ${name}`, () => rename(name)),
      iconButton("delete", `Remove ${name}`, () => remove(name)),
    );
  const advice = canDraw()
    ? "Outline each room, and positions will carry its name."
    : "Zones need a plan with a scale.";
  return card(
    "Zones",
    button("Draw a zone", draw, { tone: "link", disabled: !canDraw() }),
    rows(names.map(zoneRow)) || note(advice),
  );
}

const askName = (title, value, save) =>
  ask({
    title,
    body: field("Name", "name", { value, maxlength: 80 }),
    submit: ({ name }) => save(name.trim()),
  });

async function draw() {
  const magnets = state.site.zones.filter(isShown).flatMap(({ polygon }) => polygon);
  const corners = await pick(["Tap each corner of the zone"], { polygon: true, magnets });
  const zone = { polygon: corners.map(toCentimetres), ...state.storey };
  await askName("Name the zone", "", (name) =>
    editSite(({ zones }) => ({ zones: [...zones, { name, ...zone }] })),
  );
}

const isNamed = (zone, name) => isShown(zone) && zone.name === name;

const rename = (old) =>
  askName("Rename the zone", old, (name) =>
    editSite(({ zones }) => ({
      zones: zones.map((zone) => (isNamed(zone, old) ? { ...zone, name } : zone)),
    })),
  );

const remove = (name) =>
  confirmLoss(`Remove ${name}?`, "The survey inside it stays.", "Remove", () =>
    editSite(({ zones }) => ({ zones: zones.filter((zone) => !isNamed(zone, name)) })),
  );
