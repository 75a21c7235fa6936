// Controls for single parameters, and the parts that they are made of.
//
// A control has an `element`, and a `read` that gives its value, or "" if it has none. It may have
// a `fault`, which says why it is not ready. `seen` is what is known of the user's table: its
// `header`, the `values` of columns that have few, and the `labels` that give columns' wording.

import { json } from "./api.js";
import {
  aside,
  asText,
  distinct,
  fill,
  h,
  isSame,
  linkButton,
  optionsOf,
  select,
  stack,
  textBox,
  tickBoxes,
  ticked,
} from "./dom.js";

export const NOTHING_SEEN = { header: [], values: {}, labels: {}, sheets: [] };

export const orNothing = (value) => (Object.keys(value).length ? value : "");
export const pairs = (values) => values.map((value) => [String(value), String(value)]);
export const valuesOf = ({ values }, name) => (Object.hasOwn(values, name) ? values[name] : []);
export const typed = (text) => (text.trim() && Number.isFinite(Number(text)) ? Number(text) : text);
export const split = (text, separator) =>
  text
    .split(separator)
    .map((part) => part.trim())
    .filter(Boolean);

/** A control that `build(value, seen)` makes again when it is `set`, or the table is another. */
export function renewable(build, value) {
  const element = h("div", { class: "stack", role: "group" });
  let [control, seen] = [null, NOTHING_SEEN];
  function set(value) {
    control = build(value || null, seen);
    fill(element, control.element);
  }
  function offer(later) {
    if (isSame(seen, later)) return;
    seen = later;
    set(control.read());
  }
  set(value);
  return { element, set, offer, read: () => control.read(), fault: () => control.fault?.() };
}

/** The control for a parameter that needs no knowledge of the tables. */
export function plainControl({ type, choices, automatic, default: usual }, value) {
  if (type === "boolean" && usual != null) {
    const element = h("input", { type: "checkbox" });
    const set = (value) => (element.checked = value ?? usual);
    set(value);
    return { element, set, read: () => element.checked };
  }
  const options = type === "boolean" ? pairs(["yes", "no"]) : pairs(choices);
  const element = options.length
    ? select([...(usual == null ? [["", asText(automatic) || "automatic"]] : []), ...options])
    : textBox("", { placeholder: asText(usual ?? automatic) });
  let given;
  const set = (value) => (element.value = asText((given = value ?? usual)));
  set(value);
  // Text cannot hold every value, such as a name with a comma, so one that is untouched is kept.
  const read = () => (element.value === asText(given) ? (given ?? "") : element.value.trim());
  return { element, set, read };
}

/** Ticks that show what will run, also while the user has chosen nothing. */
export function choicesControl({ name, choices, automatic, without, default: usual }, value) {
  const element = tickBoxes(choices);
  let [chosen, unchosen] = [value, usual ?? (Array.isArray(automatic) ? automatic : [])];
  function show() {
    for (const box of element.querySelectorAll("input"))
      box.checked = (chosen ?? unchosen).map(String).includes(box.value);
  }
  element.addEventListener("change", () => (chosen = ticked(element)));
  show();
  return {
    element,
    read: () => orNothing(chosen ?? []),
    set: (value) => ((chosen = value), show()),
    fault: () => chosen?.length === 0 && unchosen.length > 0 && `Tick at least one of the ${name}.`,
    /** `columns` are all ours that the tables have. */
    knowColumns(columns) {
      const lacking = Object.keys(without ?? {}).find((column) => !columns.includes(column));
      if (without) unchosen = columns.length && lacking ? without[lacking] : automatic;
      show();
    },
  };
}

/** A column's name, with its question where the file has one. */
export function titled(name, { labels }) {
  const label = labels && Object.hasOwn(labels, name) && labels[name];
  return label && label !== name ? `${name}: ${label}` : name;
}

export const columnOptions = (names, seen) =>
  names.map((name) => [name, titled(name, seen).slice(0, 80)]);

/** A menu of the table's columns. A chosen one that it has lost stays, for the server to refuse. */
export const columnMenu = (seen, chosen, label, first = ["", "Choose a column…"]) =>
  select(
    [
      first,
      ...columnOptions(
        distinct(seen.header, chosen ?? []).filter((name) => name !== first[0]),
        seen,
      ),
    ],
    chosen,
    { "aria-label": label },
  );

export function columnTicks(chosen, seen, automatic) {
  const names = distinct(chosen ?? [], seen.header);
  const boxes = tickBoxes(names, chosen ?? [], (name) => titled(name, seen));
  boxes.classList.toggle("listed", names.length > 8);
  const element = [
    names.length ? boxes : aside("Add your file to choose among its columns."),
    automatic && aside(`With none ticked: ${asText(automatic)}.`),
  ];
  return { element, read: () => orNothing(ticked(boxes)) };
}

/** Ticks for the values that a column is known to have, and a box for any other. */
export function valuePicker(known, chosen = []) {
  const texts = chosen.map(String);
  const boxes = tickBoxes(known, texts);
  const label = `${known.length ? "Other values" : "Values"}, one on each line`;
  const others = texts.filter((text) => !known.includes(text));
  const more = h(
    "textarea",
    { rows: Math.max(others.length, 1), placeholder: label, "aria-label": label },
    others.join("\n"),
  );
  const parts = (line) => (/^-?\d+(, +-?\d+|,-\d+)+$/.test(line) ? split(line, ",") : line);
  return {
    element: [known.length > 0 && boxes, more],
    read: () => [...ticked(boxes), ...split(more.value, "\n").flatMap(parts)],
  };
}

/** Rows that the user adds and removes. `makeRow(entry)` gives each as a control. */
export function rowList(action, makeRow, entries = []) {
  const rows = new Set();
  const add = linkButton(action, () => addRow().querySelector("select, input").focus());
  const element = stack(add);
  function addRow(entry) {
    const row = makeRow(entry);
    const remove = () => {
      rows.delete(row);
      box.remove();
      add.focus();
      element.dispatchEvent(new Event("change", { bubbles: true }));
    };
    const box = h("div", { class: "stack added" }, row.element, linkButton("Remove", remove));
    rows.add(row);
    add.before(box);
    return box;
  }
  entries.forEach((entry) => addRow(entry));
  return {
    element,
    entries: () =>
      [...rows]
        .filter((row) => !row.fault?.())
        .map((row) => row.read())
        .filter(Boolean),
    fault: () => [...rows].map((row) => row.fault?.()).find(Boolean),
  };
}

/** A row whose second control, which `build(value)` makes, depends on its menu. */
export function dependentRow(menu, build, value, complaint) {
  const box = h("div", { class: "stack" });
  let control;
  function show(value) {
    control = menu.value && build(value);
    fill(box, control ? control.element : null);
  }
  menu.addEventListener("change", () => show());
  show(value);
  return {
    element: [menu, box],
    read: () => menu.value && [menu.value, control.read()],
    fault: () =>
      menu.value &&
      !Object.keys(control.read()).length &&
      `${complaint} for '${menu.value}', or remove that row.`,
  };
}

/** A menu of vector spaces, and more of them to join. */
export function spaceControl(value) {
  const chosen = [value ?? []].flat();
  const [note, menus] = [h("div"), new Set()];
  let spaces = [];
  const about = ({ name, installed, note = "" }) => {
    const size = note.match(/download of ([\d.]+ \w+)/);
    return `${name}: ${installed ? "installed" : size ? `must be downloaded, ${size[1]}` : "damaged"}`;
  };
  function offer(menu, picked) {
    const usual = spaces.find((space) => space.default);
    const listed = spaces.map((space) => [space.name, about(space)]);
    const unlisted = picked && !spaces.some(({ name }) => name === picked) ? pairs([picked]) : [];
    const options = [["", usual ? `Default, ${about(usual)}` : "Default"], ...listed, ...unlisted];
    menus.add(fill(menu, optionsOf(options, picked)));
    return menu;
  }
  const first = offer(h("select", { "aria-label": "Vector space" }), chosen[0]);
  const joined = rowList(
    "Join another space",
    (name) => {
      const element = offer(h("select", { "aria-label": "Space to join" }), name);
      return { element, read: () => element.value || "default" };
    },
    chosen.slice(1),
  );
  async function load() {
    try {
      ({ spaces } = await json("/v1/spaces"));
      for (const menu of menus) offer(menu, menu.value);
      fill(note);
    } catch {
      fill(note, aside("The spaces could not be listed. ", linkButton("Try again", load)));
    }
  }
  load();
  return {
    element: [first, note, joined.element],
    read: () =>
      first.value || joined.entries().length ? [first.value || "default", ...joined.entries()] : "",
  };
}
