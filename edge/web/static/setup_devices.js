// Enrolling a device by holding it to a sniffer, and forgetting one.

import { call } from "./api.js";
import { ask, confirmLoss, field } from "./dialogs.js";
import { h, patch } from "./dom.js";
import { every } from "./polling.js";
import { button, card, iconButton, leftOut, note, pill, row, rows, titled } from "./widgets.js";

const MAX_ROWS = 20;
const MAX_CANDIDATES = 30;

export function devicesCard(devices, refresh) {
  const device = ({ name, identities }) =>
    row(
      name,
      identities.filter((one) => one !== name).join(", "),
      iconButton("delete", `Forget ${name}`, () => forget(name).then(refresh)),
    );
  return card(
    "Devices",
    button("Enrol a device", () => enrol(devices).then(refresh), { tone: "link" }),
    rows(devices.slice(0, MAX_ROWS).map(device)) ||
      note("Only enrolled devices are located. Start with the one that you carry."),
    leftOut(devices, MAX_ROWS, "`wideep device list` lists all."),
  );
}

const forget = (name) =>
  confirmLoss(`Forget ${name}?`, "Its history and its Home Assistant entities go too.", "Forget", () =>
    call("device/forget", { name }),
  );

async function enrol(devices) {
  const list = h("div.candidates");
  const seen = new Map(); // rows keep their order, so that none moves from under a finger
  let chosen = null;
  function show() {
    const candidate = ({ token, identity, name, sniffer, rssi, held, problem }) => {
      const heard = sniffer ? `${Math.round(rssi)} dBm at ${sniffer}` : "Known to ESPresense";
      const content = [titled(name ?? identity, problem ?? heard), held && pill("held", "good")];
      const choose = () => {
        chosen = token;
        show();
      };
      return h(
        "li",
        button(content, choose, {
          tone: "row",
          disabled: Boolean(problem),
          "aria-pressed": `${token === chosen}`,
        }),
      );
    };
    patch(list, rows([...seen.values()].map(candidate)) || note("Listening…"));
  }
  async function listen() {
    const strongest = (await call("device/nearby")).slice(0, MAX_CANDIDATES);
    for (const token of seen.keys())
      if (token !== chosen && !strongest.some((one) => one.token === token)) seen.delete(token);
    for (const one of strongest) seen.set(one.token, one);
    show();
  }
  function submit({ name, typed }) {
    const identity = typed.trim() || chosen;
    if (!identity) throw new Error("Choose the device from the list, or type its identity");
    // The gateway would give that device a second identity.
    if (devices.some((one) => one.name.toLowerCase() === name.trim().toLowerCase())) {
      throw new Error("Another device has that name");
    }
    return call("device/add", { devices: [{ name: name.trim(), identities: [identity] }] });
  }
  const closer = new AbortController();
  show();
  every(1000, listen, closer.signal);
  const body = [
    h("p", "Hold it against a sniffer, and choose it when it appears."),
    list,
    field("Name", "name", { maxlength: 80, placeholder: "my-phone", autocapitalize: "off" }),
    h(
      "details",
      h("summary", "Type its identity instead"),
      field("MAC address or iBeacon", "typed", { required: false }),
    ),
  ];
  await ask({ title: "Enrol a device", body, confirm: "Enrol", submit }).finally(() => closer.abort());
}
