// The pictures of the floor plans, and where each lies.

import { load } from "./api.js";
import { apply, scaled } from "./geometry.js";
import { shownPlan, update } from "./state.js";

const UNSCALED_WIDTH_M = 20;
const MAX_SIDE_PX = 4096; // what a phone's graphics hold with ease
const RETRY_MS = 3000;
const bitmaps = new Map();

/** The shown floor's picture once it has loaded. One with no scale yet lies at a guessed one. */
export function shownPicture() {
  const plan = shownPlan();
  if (plan && !bitmaps.has(plan.image)) fetchBitmap(plan.image);
  if (!bitmaps.get(plan?.image)) return null;
  const { bitmap, width, height } = bitmaps.get(plan.image);
  const matrix = plan.to_metres ? new DOMMatrix(plan.to_metres) : scaled(UNSCALED_WIDTH_M / width, height);
  const corners = [
    [0, 0],
    [width, 0],
    [width, height],
    [0, height],
  ].map((corner) => apply(matrix, corner));
  return { plan, bitmap, width, height, matrix, corners };
}

async function fetchBitmap(name) {
  bitmaps.set(name, null);
  try {
    const response = await load(`plans/${encodeURIComponent(name)}`, 120_000);
    const whole = await createImageBitmap(await response.blob());
    const { width, height } = whole;
    const resizeWidth = Math.ceil(width * Math.min(MAX_SIDE_PX / Math.max(width, height), 1));
    const bitmap = await createImageBitmap(whole, { resizeWidth, resizeQuality: "high" });
    whole.close();
    bitmaps.set(name, { bitmap, width, height });
    update();
  } catch {
    setTimeout(() => bitmaps.delete(name), RETRY_MS);
  }
}
