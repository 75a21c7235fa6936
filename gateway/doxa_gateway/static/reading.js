// The options of one table that say which rows and values to read, and how to open its files.

import { columnTicks, plainControl, renewable } from "./controls.js";
import { field, h, tickBoxes, ticked } from "./dom.js";
import { bandsEditor, codesEditor, filterEditor, joinLists, recodeEditor } from "./editors.js";
import { inPageTerms, labelOf, reveal, throwIfFault } from "./refusals.js";
import { section } from "./settings.js";

const MATCHED = ["columns", "layout", "value_columns"];
const FOR_ALL_TABLES = ["true_values", "spellings", "as_read"];
const VALUES = "Missing values, recoding and bands";
const FILES = "Decimal mark, encoding and other ways to read it";

// Each editor's section, and a description that speaks of the page.
const EDITORS = {
  sheet: [sheetTicks, null, "Those that are ticked are read as one table."],
  where: [filterEditor, null, "All of them, unless you filter: to those who finished, say."],
  missing_values: [codesEditor, VALUES, "Codes that stand for no answer, such as -99."],
  valid_values: [codesEditor, VALUES, "Values that look like such codes, and are real answers."],
  recode: [recodeEditor, VALUES, "Turns labels into numbers or other labels, or reverses an item."],
  bands: [bandsEditor, VALUES, "Turns numbers, such as ages, into groups."],
  keep_columns: [columnTicks, FILES],
};

/** Whether a parameter is set for each table, and not once for the job. */
export const isForOneTable = ({ name, group }) =>
  group === "reading" && !FOR_ALL_TABLES.includes(name);

function sheetTicks(chosen, { sheets }) {
  const element = tickBoxes([...new Set([...sheets, ...(chosen ?? [])])], chosen ?? []);
  return { element, read: () => (ticked(element).length ? ticked(element) : "") };
}

/** An exclusion joins the column's other conditions, and a list of values takes their place. */
function withFilters(earlier, added) {
  const joined = ([column, filter]) => [
    column,
    filter.not ? joinLists(earlier[column] ?? {}, filter) : { is: filter },
  ];
  return { ...earlier, ...Object.fromEntries(Object.entries(added).map(joined)) };
}

export function readingOptions({ parameters }, table) {
  const declared = parameters.filter((one) => isForOneTable(one) && !MATCHED.includes(one.name));
  const controls = new Map(
    declared.map((parameter) => {
      const { name, description } = parameter;
      const [build, title = FILES, about = inPageTerms(description, parameters)] =
        EDITORS[name] ?? [];
      const control = build ? renewable(build) : plainControl(parameter);
      const marks = { table: table.name, parameter: name };
      return [
        name,
        { ...control, title, field: field(labelOf(name), control.element, { about, marks }) },
      ];
    }),
  );
  const under = (title) =>
    [...controls.values()].filter((one) => one.title === title).map((one) => one.field);
  controls.get("sheet").field.hidden = true;
  return {
    element: h(
      "div",
      null,
      under(null),
      [VALUES, FILES].map((title) => section(title, under(title))),
    ),
    values: () =>
      Object.fromEntries(
        [...controls].map(([name, { read }]) => [name, read()]).filter(([, value]) => value !== ""),
      ),
    check: () =>
      controls.forEach(({ fault }, parameter) =>
        throwIfFault(fault?.(), { table: table.name, parameter }),
      ),
    offer(seen) {
      for (const { offer } of controls.values()) offer?.(seen);
      controls.get("sheet").field.hidden = seen.sheets.length < 2 && !controls.get("sheet").read();
    },
    /** Takes an answer to a question, beside what was chosen before. */
    set(name, value) {
      const { set, read, element } = controls.get(name);
      if (name.endsWith("_values")) set(joinLists(read() || {}, value));
      else if (name === "where") set(withFilters(read() || {}, value));
      else set(value.constructor === Object ? { ...read(), ...value } : value);
      // An order of labels is a guess, which the user should see.
      if (name === "recode") reveal(element);
      else element.closest("details.more")?.toggleAttribute("open", true);
    },
  };
}
