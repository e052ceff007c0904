// The set-up view: the floor's plan and zones, the sniffers, and the devices.

import { call } from "./api.js";
import { hasMap } from "./map.js";
import { every } from "./polling.js";
import { devicesCard } from "./setup_devices.js";
import { planCard, uploadPlan } from "./setup_plan.js";
import { sniffersCard } from "./setup_sniffers.js";
import { zonesCard } from "./setup_zones.js";
import { shownPlan, update } from "./state.js";
import { button, note } from "./widgets.js";

export function openSetup(signal) {
  let [devices, sniffers] = [[], []];
  async function refresh() {
    [devices, { sniffers }] = await Promise.all([call("device/list"), call("doctor")]);
    update();
  }
  every(3000, refresh, signal);
  return {
    panel: () => [planCard(), devicesCard(devices, refresh), zonesCard(), sniffersCard(sniffers)],
    layer: () => ({ editing: true }),
    cover: () =>
      !shownPlan() &&
      !hasMap() && [
        note("A drawing, a screenshot or a photo of the fire-escape plan will do."),
        button("Choose a picture", uploadPlan),
      ],
  };
}
