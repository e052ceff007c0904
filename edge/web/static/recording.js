// The gateway's survey recording, as this page follows it. It runs there, so a phone may sleep meanwhile.

import { call } from "./api.js";
import { refreshSurvey, update } from "./state.js";

const IDLE = { phase: "idle" };
let commands = 0;
let isStarting = false;

/** The recording that is running, or else the last one that this page saw running. */
export let progress = IDLE;

export const isRunning = ({ phase } = progress) => ["settling", "recording", "walking"].includes(phase);

export async function command(name, request) {
  if (isStarting) return; // an impatient second tap
  isStarting = name === "start";
  commands += 1;
  const answer = await call(`survey/${name}`, request).finally(() => (isStarting = false));
  commands += 1;
  await accept(answer);
}

export async function refreshProgress() {
  const before = commands;
  const answer = await call("survey/progress");
  if (commands === before) await accept(answer); // otherwise it may be older than a command's answer
}

export function dismiss() {
  progress = IDLE;
  update();
}

/** Only a restart makes the gateway forget a recording. A walk is stored at each corner. */
const interrupted = ({ point }) =>
  point
    ? { phase: "saved", point, message: "The gateway restarted, so the walk ends at its last corner." }
    : { phase: "failed", message: "the gateway restarted. Record it again." };

async function accept(next) {
  if (!isRunning(next) && !isRunning()) return;
  const stored = !isRunning(next) || next.point?.path.length !== progress.point?.path.length;
  if (stored) await refreshSurvey();
  if (next.phase === "saved" && navigator.userActivation?.hasBeenActive) navigator.vibrate?.([80, 60, 80]);
  progress = next.phase === "idle" ? interrupted(progress) : next;
  update();
}
