// An analysis's declared parameters as fields: the common ones first, and the rest in sections.

import {
  choicesControl,
  columnTicks,
  NOTHING_SEEN,
  plainControl,
  renewable,
  spaceControl,
} from "./controls.js";
import { distinct, field, h, isSame, words } from "./dom.js";
import { mergeEditor, objectEditor, sweepEditor } from "./editors.js";
import { inPageTerms, unready } from "./refusals.js";

// The sections of the parameters that every analysis has.
const SHARED = { common: "Seed, and several runs at once", reading: "Reading every table" };

export const section = (title, ...content) =>
  h("details", { class: "more" }, h("summary", null, title), content);

export function settings(parameters, values = {}) {
  const sweepable = parameters.filter(
    ({ group, type }) => group !== "reading" && type !== "object",
  );
  const controls = parameters.map((parameter) => {
    const control = controlFor(parameter, values[parameter.name], sweepable);
    const { name, description, group } = parameter;
    const about = inPageTerms(description, parameters);
    const element = field(words(name), control.element, { about, marks: { parameter: name } });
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
    set: (name, value) => controls.find(({ parameter }) => parameter.name === name).set(value),
    /** Offers the columns of `tables`, each as controls.js describes `seen`. */
    offer(tables) {
      const columns = Object.values(tables).flatMap(({ ours, header }) => ours ?? header);
      for (const { parameter, offer, knowColumns } of controls) {
        knowColumns?.(columns);
        if (parameter.columns_of)
          offer?.(together([parameter.columns_of].flat().map((name) => tables[name])));
      }
    },
    check() {
      for (const { fault, parameter } of controls)
        unready(fault?.(), { parameter: parameter.name });
      return chosen;
    },
  };
  return chosen;
}

function controlFor(parameter, value, sweepable) {
  const { name, type, choices, columns_of, automatic } = parameter;
  if (name === "space") return renewable(spaceControl, value);
  if (name === "sweep") return renewable((value) => sweepEditor(value, sweepable), value);
  if (name === "merge") return renewable(mergeEditor, value);
  if (type === "object") return renewable(objectEditor, value);
  if (type === "list" && choices.length) return choicesControl(parameter, value);
  if (type === "list" && columns_of)
    return renewable((value, seen) => columnTicks(value, seen, automatic), value);
  return plainControl(parameter, value);
}

/** Several tables' columns as one table's, without those that say who answered what. */
function together(tables) {
  const given = tables.filter(Boolean);
  const joined = (key) => Object.assign({}, ...given.toReversed().map((table) => table[key]));
  const header = distinct(
    ...given.map(({ header, taken = [] }) => header.filter((name) => !taken.includes(name))),
  );
  return { ...NOTHING_SEEN, header, values: joined("values"), labels: joined("labels") };
}
