// Controls for the parameters that are objects, so that nobody types JSON. See controls.js.

import {
  columnMenu,
  dependentRow,
  orNothing,
  pairs,
  rowList,
  split,
  typed,
  valuePicker,
  valuesOf,
} from "./controls.js";
import {
  aside,
  asText,
  distinct,
  fill,
  h,
  isSame,
  row,
  select,
  textBox,
  tickBoxes,
  ticked,
  words,
} from "./dom.js";
import { labelOf } from "./refusals.js";

const EVERY_COLUMN = "*";
const CONDITIONS = {
  is: "is one of",
  not: "is none of",
  min: "is at least",
  max: "is at most",
  above: "is above",
  below: "is below",
};
const byNumberOrName = new Intl.Collator("en", { numeric: true }).compare;
const RECODINGS = {
  order: "Put its labels in order",
  map: "Give its values new ones",
  reverse: "Reverse its scale",
};

/** Rows that each say something of a name. `join` combines two that are about the same one. */
function keyedRows(action, makeRow, entries, join) {
  const rows = rowList(action, (entry) => makeRow(...(entry ?? [])), entries);
  function read() {
    const joined = new Map();
    for (const [name, value] of rows.entries())
      joined.set(name, join && joined.has(name) ? join(joined.get(name), value) : value);
    return orNothing(Object.fromEntries(joined));
  }
  function fault() {
    const names = rows.entries().map(([name]) => name);
    const twice = !join && names.find((name, index) => names.indexOf(name) < index);
    return rows.fault() || (twice && `Two rows are about '${twice}'. Remove one.`);
  }
  return { element: rows.element, read, fault };
}

/** From {a: {x: 1, y: 2}}, the entries [a, [x, 1]] and [a, [y, 2]]. */
const innerEntries = (value) =>
  Object.entries(value ?? {}).flatMap(([name, inner]) =>
    Object.entries(inner).map((pair) => [name, pair]),
  );

/** The object of lists that has the members of both. */
export const joinLists = (first, second) =>
  Object.fromEntries(
    distinct(Object.keys(first), Object.keys(second)).map((name) => [
      name,
      distinct(first[name] ?? [], second[name] ?? []),
    ]),
  );

function numbersBox(value, label, placeholder) {
  const element = textBox(asText(value), { "aria-label": label, placeholder });
  return { element, read: () => split(element.value, ",").map(typed) };
}

export function filterEditor(value, seen) {
  function makeRow(name, [condition, values] = ["is"]) {
    const column = columnMenu(seen, name, "Column to filter on");
    function build(values) {
      const how = select(Object.entries(CONDITIONS), condition, { "aria-label": "Condition" });
      const control = (values) =>
        ["is", "not"].includes(how.value)
          ? valuePicker(valuesOf(seen, column.value), values)
          : numbersBox(values, "Number");
      const { element, read } = dependentRow(how, control, values);
      return { element, read: () => (read()[1].length ? Object.fromEntries([read()]) : {}) };
    }
    return dependentRow(column, build, values, "Choose the filter's values");
  }
  return keyedRows("Add a filter", makeRow, innerEntries(value), joinLists);
}

export function codesEditor(value, seen) {
  function makeRow(name = EVERY_COLUMN, codes) {
    const column = columnMenu(seen, name, "Column with the codes", [EVERY_COLUMN, "In any column"]);
    return dependentRow(
      column,
      (codes) => valuePicker(valuesOf(seen, column.value), codes),
      codes,
      "Give the codes",
    );
  }
  return keyedRows("Add codes", makeRow, Object.entries(value ?? {}), distinct);
}

export function bandsEditor(value, seen) {
  const build = (points) => numbersBox(points, "Cut points", "Cut points, such as 18, 30, 65");
  const makeRow = (name, points) =>
    dependentRow(columnMenu(seen, name, "Column to cut"), build, points, "Give cut points");
  return keyedRows("Cut a column into bands", makeRow, Object.entries(value ?? {}));
}

export function recodeEditor(value, seen) {
  function makeRow(name, rule) {
    const column = columnMenu(seen, name, "Column to recode");
    function build(rule) {
      const known = valuesOf(seen, column.value);
      const kind =
        typeof rule === "string" ? "reverse" : Array.isArray(rule ?? []) ? "order" : "map";
      const how = select(Object.entries(RECODINGS), kind, { "aria-label": "How to recode" });
      const controls = { order: numberedControl, map: mapControl, reverse: reverseControl };
      const { element, read } = dependentRow(how, (rule) => controls[how.value](rule, known), rule);
      return { element, read: () => read()[1] };
    }
    return dependentRow(column, build, rule, "Say how to recode");
  }
  return keyedRows("Recode a column", makeRow, Object.entries(value ?? {}));
}

/** Labels as numbers from 1, where those that are left out are no answer. */
function numberedControl(rule, known) {
  const { element, read, skipped } = orderControl(
    rule ?? known.toSorted(byNumberOrName),
    [],
    "No answer",
  );
  const numbered = () =>
    Object.fromEntries([
      ...read().map((label, index) => [label, index + 1]),
      ...skipped.map((label) => [label, ""]),
    ]);
  return { element, read: () => (skipped.length ? numbered() : read()) };
}

/** Each label has a menu of its position from the lowest, or else is skipped. */
function orderControl(ordered, others, leftOut) {
  const [order, skipped, list] = [[...ordered], [...others], h("div", { class: "stack" })];
  if (!order.length) {
    const picker = valuePicker([]);
    return {
      element: [aside("From the lowest to the highest:"), picker.element],
      read: picker.read,
      skipped,
    };
  }
  function move(label, position) {
    for (const labels of [order, skipped])
      if (labels.includes(label)) labels.splice(labels.indexOf(label), 1);
    if (position) order.splice(position - 1, 0, label);
    else skipped.push(label);
    show();
    list.children[[...order, ...skipped].indexOf(label)].querySelector("select").focus();
    list.dispatchEvent(new Event("change", { bubbles: true }));
  }
  function show() {
    const positions = [
      ...pairs([...order, ...skipped].map((_, index) => index + 1)),
      ["0", leftOut],
    ];
    const line = (label) => {
      const onchange = ({ target }) => move(label, Number(target.value));
      const menu = select(positions, `${order.indexOf(label) + 1}`, {
        onchange,
        "aria-label": `Position of ${label}`,
      });
      return h("div", { class: "paired" }, label, menu);
    };
    fill(list, [...order, ...skipped].map(line));
  }
  show();
  return { element: [aside("1 is the lowest."), list], read: () => [...order], skipped };
}

/** For a parameter that lists a scale's answers, or is `none`. */
export function scaleEditor({ automatic }, value, known) {
  const given = isSame(value, ["none"]) ? null : value?.map(String);
  const ways = [
    ["", words(automatic)],
    ["order", "Let me put them in order"],
    ["none", "They are not a scale"],
  ];
  const how = select(ways, value && (given ? "order" : "none"), { "aria-label": "The scale" });
  const others = given ? known.filter((label) => !given.includes(label)) : [];
  const build = () =>
    how.value === "none"
      ? { element: null, read: () => ["none"] }
      : orderControl(given ?? known.toSorted(byNumberOrName), others, "Not on it");
  const { element, read } = dependentRow(how, build);
  return { element, read: () => orNothing(read()[1] ?? []) };
}

function mapControl(rule = {}, known) {
  const line = ([from, to] = ["", ""]) => {
    const boxes = [
      textBox(from, { "aria-label": "Old value" }),
      textBox(`${to}`, { "aria-label": `New value of ${from}` }),
    ];
    return { element: row(boxes[0], "→", boxes[1]), boxes };
  };
  const given = new Map([...known.map((value) => [value, value]), ...Object.entries(rule)]);
  const [lines, list] = [[...given].map(line), h("div", { class: "stack" })];
  function addSpare() {
    if (lines.length && !lines.at(-1).boxes[0].value) return;
    lines.push(line());
    list.append(lines.at(-1).element);
  }
  fill(
    list,
    lines.map(({ element }) => element),
  ).addEventListener("input", addSpare);
  addSpare();
  const entries = () => lines.map(({ boxes }) => boxes.map((box) => box.value.trim()));
  return {
    element: [aside("An empty new value means no answer."), list],
    read: () => Object.fromEntries(entries().filter(([from, to]) => from && from !== to)),
  };
}

function reverseControl(rule = "") {
  const [, ...ends] = rule.match(/(-?[\d.]+) ?(?:-|to) ?(-?[\d.]+)/) ?? [];
  const [low, high] = ["Lowest", "Highest"].map((end, index) =>
    textBox(ends[index], { "aria-label": `${end} point of the scale`, placeholder: end }),
  );
  const read = () =>
    low.value && high.value ? `reverse ${low.value.trim()} to ${high.value.trim()}` : "reverse";
  return { element: row(low, "to", high), read };
}

export function mergeEditor(value, seen) {
  function makeRow(name, group) {
    const variable = columnMenu(seen, name, "Variable");
    function build([label, members] = []) {
      const picker = valuePicker(valuesOf(seen, variable.value), members && [members].flat());
      const title = textBox(label, {
        "aria-label": "Name of the new category",
        placeholder: "Name of the new category",
      });
      const read = () =>
        picker.read().length
          ? { [title.value.trim() || picker.read().join(" or ")]: picker.read() }
          : {};
      return { element: [picker.element, title], read };
    }
    return dependentRow(variable, build, group, "Tick the categories to merge");
  }
  return keyedRows("Merge categories", makeRow, innerEntries(value), joinLists);
}

/** `parameters` are those that can be swept, and `controlFor` makes the control of one. */
export function sweepEditor(value, parameters, controlFor) {
  function makeRow(name, values) {
    const options = parameters.map(({ name }) => [name, labelOf(name)]);
    const menu = select([["", "Choose a setting…"], ...options], name, {
      "aria-label": "Setting to vary",
    });
    function build(given) {
      const parameter = parameters.find(({ name }) => name === menu.value);
      const { type, choices } = parameter;
      const values = [given ?? []].flat();
      if (type === "list") {
        const usual = Array.isArray(parameter.automatic) ? parameter.automatic : null;
        const makeRun = (run) => controlFor(parameter, run == null ? usual : [run].flat());
        const { element, entries } = rowList("Add a run", makeRun, given ? values : [null, null]);
        return { element, read: entries };
      }
      if (type !== "boolean" && !choices.length)
        return numbersBox(values, "Values to try", "Values to try, such as 1, 2, 3");
      const element = tickBoxes(
        choices.length ? choices.map(String) : ["yes", "no"],
        values.map(asText),
      );
      return { element, read: () => ticked(element) };
    }
    return dependentRow(menu, build, values, "Give the values to try");
  }
  return keyedRows("Vary a setting", makeRow, Object.entries(value ?? {}));
}

/** For any other object: a name and its value in each row, as menus where they are `known`. */
export function objectEditor({ choices }, value, known) {
  const control = (options, chosen, label) =>
    options.length
      ? select(pairs(distinct(options, chosen ?? [])), chosen, { "aria-label": label })
      : textBox(asText(chosen), { "aria-label": label, placeholder: label });
  function makeRow(name, value) {
    const [key, box] = [control(known, name, "Name"), control(choices, value, "Value")];
    function read() {
      const values = split(box.value, ",").map(typed);
      return key.value.trim() && [key.value.trim(), values.length === 1 ? values[0] : values];
    }
    return { element: [key, box], read };
  }
  return keyedRows("Add an entry", makeRow, Object.entries(value ?? {}));
}
