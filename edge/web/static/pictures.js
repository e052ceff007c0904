// The pictures of the floor plans, and where each lies.

import { load } from "./api.js";
import { apply, scaled } from "./geometry.js";
import { shownPlan, update } from "./state.js";

const UNSCALED_WIDTH_M = 20;
const RETRY_MS = 3000;
const bitmaps = new Map();

/** The shown floor's picture once it has loaded. One with no scale yet lies at a guessed one. */
export function shownPicture() {
  const plan = shownPlan();
  if (plan && !bitmaps.has(plan.image)) fetchBitmap(plan.image);
  const bitmap = bitmaps.get(plan?.image);
  if (!bitmap) return null;
  const { width, height } = bitmap;
  const matrix = plan.to_metres ? new DOMMatrix(plan.to_metres) : scaled(UNSCALED_WIDTH_M / width, height);
  const corners = [[0, 0], [width, 0], [width, height], [0, height]].map((corner) => apply(matrix, corner));
  return { plan, bitmap, matrix, corners };
}

async function fetchBitmap(name) {
  bitmaps.set(name, null);
  try {
    const response = await load(`plans/${encodeURIComponent(name)}`, 120_000);
    bitmaps.set(name, await createImageBitmap(await response.blob()));
    update();
  } catch {
    setTimeout(() => bitmaps.delete(name), RETRY_MS);
  }
}
