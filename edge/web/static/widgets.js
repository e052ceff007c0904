// The pieces that panels are made of.

import { action } from "./dialogs.js";
import { h, withCode } from "./dom.js";
import { naturally } from "./words.js";

const WEAK_DBM = -100;
const STRONG_DBM = -40;
const MAX_SIGNALS = 16;

export const icon = (name) => h("span.icon", { style: `mask-image: url(static/icons.svg#${name})` });

export const button = (label, run, { tone = "plain", ...attributes } = {}) =>
  h(`button.${tone}`, { type: "button", onclick: action(run), ...attributes }, label);

export const iconButton = (name, label, run) =>
  button(icon(name), run, { tone: "quiet", title: label, "aria-label": label });

export const card = (title, aside, ...content) =>
  h("section.card", { "aria-label": title }, h("div.heading", h("h2", title), aside), content);

export const pill = (text, tone = "plain") => h(`span.pill.${tone}`, text);

export const note = (...text) => h("p.note", text);

/** Under a list of the first `most` items: how many it leaves out, and how to reach them. */
export const leftOut = ({ length }, most, advice) =>
  length > most && note(withCode(`And ${length - most} more. ${advice}`));

export const buttons = (...all) => h("div.buttons", all);

export const rows = (items) => items.length > 0 && h("ul.rows", items);

export const titled = (title, detail) => h("span.titled", h("b", title), detail ? h("small", detail) : null);

export const row = (title, detail, ...controls) => h("li.row", titled(title, detail), controls);

export const facts = (pairs) =>
  h(
    "dl.facts",
    Object.entries(pairs).map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );

/** One of a few choices, each `[value, label]`. */
export const segmented = (choices, chosen, choose) =>
  h(
    "div.segmented",
    choices.map(([value, label]) =>
      button(label, () => choose(value), { "aria-pressed": `${value === chosen}` }),
    ),
  );

export const dropdown = (label, choices, chosen, choose) =>
  h(
    "select",
    { "aria-label": label, onchange: ({ target }) => choose(choices[target.selectedIndex][0]) },
    choices.map(([value, text]) => h("option", { selected: value === chosen }, text)),
  );

/** A bar for each source's dBm (null: unheard). Of very many, the strongest. */
export function signalBars(signals) {
  const shown = Object.entries(signals)
    .sort(([, one], [, other]) => (other ?? -Infinity) - (one ?? -Infinity))
    .slice(0, MAX_SIGNALS)
    .sort(([one], [other]) => naturally(one, other));
  const bar = ([source, dbm]) => {
    const share = Math.min(Math.max(((dbm ?? WEAK_DBM) - WEAK_DBM) / (STRONG_DBM - WEAK_DBM), 0), 1);
    const level = dbm === null ? "–" : `${Math.round(dbm)}`.replace("-", "−");
    return h("li", { style: `--share: ${share}` }, h("span", source), h("span", level));
  };
  return shown.length > 0 && h("ul.signals", { "aria-label": "Signal in dBm" }, shown.map(bar));
}
