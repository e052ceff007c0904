// The health view: what `wideep doctor` finds, each sniffer, and the live model.

import { call, get } from "./api.js";
import { ask } from "./dialogs.js";
import { h, withCode } from "./dom.js";
import { every } from "./polling.js";
import { update } from "./state.js";
import { trainingCard } from "./training.js";
import { button, card, facts, leftOut, note, pill } from "./widgets.js";
import { ago, moment, naturally } from "./words.js";

const MAX_FINDINGS = 20;
const TONES = { error: "bad", warning: "warn", note: "plain" };

export function openHealth(signal) {
  let health, models, training;
  async function refresh() {
    [health, models, training] = await Promise.all([call("doctor"), call("model/list"), get("training")]);
    update();
  }
  every(1500, refresh, signal);
  const columns = () => [
    h("div", findingsCard(health), sniffersCard(health)),
    h("div", modelCard(health.model, models, refresh), trainingCard(training, refresh)),
  ];
  return { panel: () => (health ? h("div.columns", columns()) : note("Waiting for the gateway…")) };
}

function findingsCard({ findings }) {
  const finding = ({ severity, problem, remedy }) =>
    h(
      "div.finding",
      pill(severity, TONES[severity]),
      h("span.titled", h("b", problem), h("small", withCode(remedy))),
    );
  return card(
    "Findings",
    findings.length === 0 && pill("all well", "good"),
    findings.length === 0 && note("The gateway finds nothing wrong."),
    findings.slice(0, MAX_FINDINGS).map(finding),
    leftOut(findings, MAX_FINDINGS, "`wideep doctor` lists all."),
  );
}

function condition({ enabled, online, drifted, masked }) {
  if (!enabled) return pill("disabled");
  if (!online) return pill("offline", "bad");
  if (drifted || masked) return pill(masked ? "ignored" : "drifted", "warn");
  return pill("online", "good");
}

function sniffersCard({ sniffers }) {
  const line = (tag, cells) =>
    h(
      "tr",
      cells.map((cell) => h(tag, cell)),
    );
  const sniffer = (one) =>
    line("td", [
      one.name,
      `${one.rate_hz.toFixed(1)}/s`,
      one.silent_s === null ? "never" : ago(one.silent_s),
      one.drift_db === null ? "–" : `${one.drift_db < 0 ? "−" : "+"}${Math.abs(one.drift_db).toFixed(1)} dB`,
      condition(one),
    ]);
  const sorted = [...sniffers].sort((one, other) => naturally(one.name, other.name));
  return card(
    "Sniffers",
    sniffers.length > 0 &&
      h("small", `${sniffers.filter(({ online }) => online).length} of ${sniffers.length} online`),
    sniffers.length
      ? h(
          "table",
          h("thead", line("th", ["Name", "Rate", "Last", "Drift", "State"])),
          h("tbody", sorted.map(sniffer)),
        )
      : note("None has reported yet."),
  );
}

function modelCard(model, { live, earlier: [before] }, refresh) {
  if (!model || !live) return card("Model", null, note("There is none yet. Make a survey, then train one."));
  const rollBack = () =>
    ask({
      title: "Roll back?",
      body: h("p", `Model ${before.id}, of ${moment(before.time)}, takes the place of ${live.id}.`),
      confirm: "Roll back",
      submit: () => call("model/rollback").then(refresh),
    });
  return card(
    "Model",
    before && button("Roll back", rollBack, { tone: "link" }),
    facts({
      Id: live.id,
      Recipe: [live.recipe, model.kind].filter(Boolean).join(", "),
      Cells: model.cells.toLocaleString("en"),
      Sources: model.sources.toLocaleString("en"),
      Installed: moment(live.time),
    }),
  );
}
