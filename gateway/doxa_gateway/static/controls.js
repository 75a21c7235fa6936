// Controls for single parameters, and the parts that they are made of.
//
// A control has an `element`, and a `read` that gives its value, or "" if it has none. It may have
// a `fault`, which says why it is not ready. `seen` is what is known of the user's table: its
// `header`, the `values` of columns that have few, and the `labels` that give columns' wording.
// Where the header has our names, `theirs` gives the user's.

import {
  aside,
  asText,
  distinct,
  fill,
  h,
  isSame,
  linkButton,
  select,
  stack,
  textBox,
  tickBoxes,
  ticked,
  words,
} from "./dom.js";

export const NOTHING_SEEN = { header: [], values: {}, labels: {}, sheets: [] };

export const orNothing = (value) => (Object.keys(value).length ? value : "");
export const pairs = (values) => values.map((value) => [String(value), String(value)]);
const own = (object, name) => (object && Object.hasOwn(object, name) ? object[name] : null);
export const valuesOf = ({ values }, name) => own(values, name) ?? [];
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
    // Building it again would lose a row that the user is still filling in. A later reading will.
    const focused = document.activeElement;
    const isBlankMenu = focused.matches("select") && !focused.value;
    const isUnfinished = element.contains(focused) && (isBlankMenu || control.fault?.());
    if (isSame(seen, later) || isUnfinished) return;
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

/** A box for each end of a range. A lone number is its highest. */
export function rangeControl({ name, ends, automatic }, value) {
  const usual = /^[\d.]+,[\d.]+$/.test(automatic) ? automatic.split(",") : [];
  const boxes = ["Lowest", "Highest"].map((end, index) =>
    textBox("", { placeholder: usual[index] ?? end, "aria-label": `${end} of ${words(name)}` }),
  );
  function set(value) {
    const given = [null, null, ...(value ?? [])].slice(-2);
    boxes.forEach((box, index) => (box.value = asText(given[index])));
  }
  const texts = () => boxes.map((box) => box.value.trim().replace(",", "."));
  set(value);
  return {
    element: h("div", { class: "row", role: "group" }, boxes[0], "to", boxes[1]),
    set,
    read: () => (texts().some(Boolean) ? texts().map((text) => (text ? typed(text) : null)) : ""),
    fault: () =>
      ends === "both" &&
      texts().filter(Boolean).length === 1 &&
      `Give both ends of “${words(name)}”, or neither.`,
  };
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

/** A column's name in the user's file, with its question where the file has one. */
export function titled(name, { labels, theirs }) {
  const [shown, label] = [own(theirs, name) ?? name, own(labels, name)];
  return label && label !== shown ? `${shown}: ${label}` : shown;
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

/** `seen.usual` are those that are used unless the user chooses, which show as ticked till then. */
export function columnTicks(value, seen, automatic) {
  const [names, usual] = [distinct(seen.header, value ?? []), seen.usual ?? []];
  const boxes = tickBoxes(names, value ?? usual, (name) => titled(name, seen));
  boxes.classList.toggle("listed", names.length > 8);
  let chosen = value ?? [];
  boxes.addEventListener("change", () => (chosen = ticked(boxes)));
  const element = [
    names.length ? boxes : aside("There is no column to choose yet."),
    automatic && aside(`With none ticked: ${asText(automatic)}`),
  ];
  return { element, read: () => orNothing(chosen) };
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
  const add = linkButton(action, () => addRow().querySelector("select, input, button").focus());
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
