// Questions and notices.

import { byId, h, patch, withCode } from "./dom.js";
import { sentence } from "./words.js";

const TOAST_MS = 6000;

/** The user backed out. It ends an action without a message. */
export class Cancelled extends Error {}

export function toast(text, tone = "plain") {
  const notice = h(`div.toast.${tone}`, withCode(sentence(text)));
  byId("toasts").replaceChildren(notice);
  setTimeout(() => notice.remove(), TOAST_MS);
}

const busy = new WeakSet();

/** Makes a click handler of an async action. It tells the user of a failure, and runs once at a time. */
export const action =
  (run) =>
  async ({ currentTarget }) => {
    if (busy.has(currentTarget)) return;
    busy.add(currentTarget);
    await attempt(run);
    busy.delete(currentTarget);
  };

export async function attempt(run) {
  try {
    await run();
  } catch (error) {
    if (!(error instanceof Cancelled)) toast(error.message, "bad");
  }
}

/**
 * Shows a form, and passes its values to `submit`. If that fails, the form stays, with the reason.
 * Resolves to what `submit` returns. With `cancel: null` there is no way out.
 */
export function ask({
  title,
  body = [],
  confirm = "Save",
  cancel = "Cancel",
  danger,
  submit = (all) => all,
}) {
  return new Promise((resolve, reject) => {
    const problem = h("p.problem", { role: "alert" });
    const yes = confirm && h(danger ? "button.danger" : "button.primary", confirm);
    const no = cancel && h("button", { type: "button", onclick: () => dialog.close() }, cancel);
    async function onsubmit(event) {
      event.preventDefault();
      yes.disabled = true;
      try {
        resolve(await submit(Object.fromEntries(new FormData(event.target))));
        dialog.close("done");
      } catch (error) {
        if (!dialog.open) toast(error.message, "bad");
        patch(problem, withCode(sentence(error.message)));
        yes.disabled = false;
      }
    }
    const form = h("form", { onsubmit }, h("h2", title), body, problem, h("div.buttons", no, yes));
    const dialog = h("dialog", { "aria-label": title }, form);
    dialog.onclose = () => {
      if (!cancel && !dialog.returnValue) return dialog.showModal();
      dialog.remove();
      reject(new Cancelled());
    };
    document.body.append(dialog);
    dialog.showModal();
  });
}

/** Asks before something that cannot be undone. */
export const confirmLoss = (title, text, confirm, submit) =>
  ask({ title, body: h("p", text), confirm, danger: true, submit });

export const field = (label, name, attributes = {}) =>
  h(
    "label.field",
    h("span", label),
    h("input", { name, required: true, autocomplete: "off", ...attributes }),
  );

/** A number as people type it: with a decimal point or a decimal comma. */
export function numberOf(text, what) {
  const number = text.trim() === "" ? NaN : Number(text.replace(",", ".").replace("−", "-"));
  if (!Number.isFinite(number)) throw new Error(`${what} must be a number of metres, such as 4.5`);
  return number;
}
