// Marking where the sniffers hang.

import { toCentimetres } from "./geometry.js";
import { canDraw } from "./map.js";
import { pick } from "./picking.js";
import { editSite, state } from "./state.js";
import { button, card, iconButton, note, row, rows } from "./widgets.js";
import { coordinates, naturally, storeyName } from "./words.js";

export function sniffersCard(heard) {
  const placed = new Map(state.site.sniffers.map((sniffer) => [sniffer.name, sniffer]));
  const names = [...new Set([...heard.map(({ name }) => name), ...placed.keys()])].sort(naturally);
  function sniffer(name) {
    const spot = placed.get(name);
    const verb = spot ? "Move" : "Place";
    return row(
      name,
      spot
        ? [coordinates(spot), state.storeys.length > 1 && storeyName(spot)].filter(Boolean).join(" · ")
        : "Not on the map",
      button(verb, () => place(name), {
        tone: "link",
        disabled: !canDraw(),
        "aria-label": `${verb} ${name}`,
      }),
      spot && iconButton("delete", `Take ${name} off the map`, () => save(name)),
    );
  }
  return card(
    "Sniffers",
    null,
    rows(names.map(sniffer)) || note("Sniffers appear here as soon as they report."),
  );
}

async function place(name) {
  const [point] = await pick([`Tap where ${name} hangs`]);
  const [x, y] = toCentimetres(point);
  await save(name, { name, x, y, ...state.storey });
}

const save = (name, ...spot) =>
  editSite(({ sniffers }) => ({ sniffers: [...sniffers.filter((one) => one.name !== name), ...spot] }));
