// Training a model on the gateway or, where it cannot, the command that does it elsewhere.

import { call, load } from "./api.js";
import { ask } from "./dialogs.js";
import { h, withCode } from "./dom.js";
import { button, buttons, card, note, pill } from "./widgets.js";
import { sentence } from "./words.js";

const ENDINGS = {
  pushed: ["new model is live", "good"],
  kept: ["old model is kept", "warn"],
  failed: ["failed", "bad"],
};

export function trainingCard({ phase, message, stage, share, summary, has_report }, refresh) {
  if (phase === "unavailable") {
    return card(
      "Train",
      null,
      note("This gateway cannot train. On your workstation, run:"),
      h("pre", "wideep retrain"),
    );
  }
  if (phase === "running") {
    return card(
      "Train",
      pill("running"),
      h("p", `${message}…`),
      h("progress", { value: share, "aria-label": stage }),
      note(stage),
    );
  }
  const start = (how) => () => call(`training/${how}`).then(refresh);
  return card(
    "Train",
    phase in ENDINGS && pill(...ENDINGS[phase]),
    phase === "idle"
      ? note("Learns from the survey. The new model goes live unless it is worse than the live one.")
      : h("p", withCode(sentence(message))),
    Boolean(summary) && h("details", h("summary", "Summary"), h("pre", summary)),
    buttons(
      button("Train", start("start"), { tone: "primary" }),
      phase === "kept" && button("Train, and use it anyway", start("force")),
      has_report && button("Report", showReport),
    ),
  );
}

async function showReport() {
  const srcdoc = await (await load("training/report")).body.text();
  const body = h("iframe", { sandbox: "", srcdoc, title: "Report" });
  await ask({ title: "Training report", body, confirm: null, cancel: "Close" });
}
