// An analysis's declared parameters as fields: the common ones first, and the rest in sections.

import {
  choicesControl,
  columnTicks,
  NOTHING_SEEN,
  plainControl,
  rangeControl,
  renewable,
  valuesOf,
} from "./controls.js";
import { distinct, field, h, isSame } from "./dom.js";
import { mergeEditor, objectEditor, scaleEditor, sweepEditor } from "./editors.js";
import { modelControl, spaceControl, valueControl } from "./menus.js";
import { inPageTerms, labelOf, throwIfFault } from "./refusals.js";

// The sections of the parameters that every analysis has.
const SHARED = { common: "Seed, and several runs at once", reading: "Reading every table" };

export const section = (title, ...content) =>
  h("details", { class: "more" }, h("summary", null, title), content);

export function settings(parameters, values = {}) {
  const sweepable = parameters.filter(
    ({ group, type }) => group !== "reading" && type !== "object",
  );
  let offered = {};
  function runControl(parameter, value) {
    const control = controlFor(parameter, value);
    control.offer?.(seenBy(parameter, offered));
    return control;
  }
  const controls = parameters.map((parameter) => {
    const control =
      parameter.name === "sweep"
        ? renewable((value) => sweepEditor(value, sweepable, runControl), values.sweep)
        : controlFor(parameter, values[parameter.name]);
    const { name, description, group } = parameter;
    const about = inPageTerms(description, parameters);
    const element = field(labelOf(name), control.element, { about, marks: { parameter: name } });
    const title = parameter.section ?? SHARED[group];
    return { ...control, field: element, title, parameter, first: control.read() };
  });
  const isGiven = ({ read, parameter }) => read() !== "" && !isSame(read(), parameter.default);
  const under = (title) => controls.filter((control) => control.title === title);
  const sections = distinct(controls.map(({ title }) => title))
    .filter(Boolean)
    .map((title) => {
      const element = section(
        title,
        under(title).map(({ field }) => field),
      );
      element.open = under(title).some(
        (control) => isGiven(control) && control.parameter.name !== "seed",
      );
      return element;
    });
  const entries = (chosen) =>
    Object.fromEntries(chosen.map(({ parameter, read }) => [parameter.name, read()]));
  const chosen = {
    element: h(
      "div",
      null,
      under(undefined).map(({ field }) => field),
      sections,
    ),
    /** Those that are not defaults. */
    values: () => entries(controls.filter(isGiven)),
    /** Those that the user altered. */
    changes: () => entries(controls.filter(({ read, first }) => !isSame(read(), first))),
    set(name, value) {
      const { set, element } = controls.find(({ parameter }) => parameter.name === name);
      set(value);
      element.closest("details.more")?.toggleAttribute("open", true);
    },
    /** Offers the columns of `tables`, each as controls.js describes `seen`. */
    offer(tables) {
      offered = tables;
      const columns = Object.values(tables).flatMap(({ ours, header }) => ours ?? header);
      for (const { parameter, offer, knowColumns } of controls) {
        knowColumns?.(columns);
        offer?.(seenBy(parameter, tables));
      }
    },
    check() {
      for (const { fault, parameter } of controls)
        throwIfFault(fault?.(), { parameter: parameter.name });
      return chosen;
    },
  };
  return chosen;
}

function controlFor(parameter, value) {
  const { name, type, choices, columns_of, values_of, automatic } = parameter;
  const knowing = (build) =>
    renewable((value, { known = [] }) => build(parameter, value, known), value);
  if (name === "space") return renewable(spaceControl, value);
  if (name === "merge") return renewable(mergeEditor, value);
  if (parameter.model_of) return knowing(modelControl);
  if (parameter.ends) return rangeControl(parameter, value);
  if (type === "object") return knowing(objectEditor);
  if (type === "list" && choices.length) return choicesControl(parameter, value);
  if (type === "list" && columns_of)
    return renewable((value, seen) => columnTicks(value, seen, automatic), value);
  if (values_of) return knowing(type === "list" ? scaleEditor : valueControl);
  return plainControl(parameter, value);
}

/** What a parameter's control is told of the tables: their columns, or the `known` values of some. */
function seenBy({ columns_of, including, values_of, prefix }, tables) {
  if (!columns_of && !values_of) return NOTHING_SEEN;
  const found = (values_of ?? []).map((path) => {
    const [table, column] = path.split(".");
    const seen = tables[table] ?? NOTHING_SEEN;
    return column ? valuesOf(seen, column) : seen.header;
  });
  const known = distinct(...found);
  if (!columns_of) return { known };
  const seen = together(columns_of.map((name) => tables[name]), including ?? []);
  const keys = known.map(headerKey);
  const isUsual = (name) =>
    keys.includes(headerKey(name)) || (prefix && headerKey(name).startsWith(prefix));
  return { ...seen, usual: seen.header.filter(isUsual) };
}

const headerKey = (name) => name.toLowerCase().replace(/[\s_.-]/g, "");

/** Several tables' columns as one table's, without those `taken` that are not `wanted`. */
function together(tables, wanted) {
  const given = tables.filter(Boolean);
  const joined = (key) => Object.assign({}, ...given.toReversed().map((table) => table[key]));
  const header = distinct(
    ...given.map(({ header, taken }) =>
      header.filter((name) => wanted.includes(name) || !taken.includes(name)),
    ),
  );
  return {
    ...NOTHING_SEEN,
    header,
    values: joined("values"),
    labels: joined("labels"),
    theirs: joined("theirs"),
  };
}
