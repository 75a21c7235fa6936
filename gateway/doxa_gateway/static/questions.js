// The faults that the reader finds in a table, each with a menu of the answers that settle it.
//
// Beside the server's facts, a fault has `ours`, the name by which an option reaches its column,
// that column's declared `kind` and `known` values, whether it `isLacking`, and its table's
// `unused` columns and `wide` names.

import { asText, button, h, prose, row, select } from "./dom.js";
import { layouts } from "./matching.js";
import { controlToMend, faultText, showMe } from "./refusals.js";

// A question stands under its table, and need not name it.
const TABLE_NAME = /^Table '\w+'[:,] (.)/;

/** One fault for each set of answers. A wrong layout comes alone, since it causes the others. */
export function worthAsking(faults) {
  const layout = faults.find(({ remedies }) => remedies?.[0]?.params.layout);
  const keys = faults.map(({ remedies, detail }) =>
    remedies?.length ? JSON.stringify(remedies) : detail,
  );
  return layout ? [layout] : faults.filter((_, index) => keys.indexOf(keys[index]) === index);
}

export function question(fault, parameters, form, onAnswer) {
  const text = faultText(fault, parameters).replace(TABLE_NAME, (_, first) => first.toUpperCase());
  const toControl = showMe(() => controlToMend(form, fault));
  return h(
    "div",
    { class: "question", role: "group", "aria-label": "Question" },
    h("p", null, prose(text), " ", toControl),
    answerMenu(fault, onAnswer),
  );
}

/** The menu with which a form asks about this fault, if it does. */
export const askedIn = (form, { detail }) =>
  [...form.querySelectorAll(".question select")].find(({ dataset }) => dataset.fault === detail);

export function answerMenu(fault, onAnswer) {
  const remedies = fault.isLacking
    ? waysToFind(fault)
    : [...(fault.remedies ?? []).map(withItsOrder), ...ownRemedies(fault)];
  const apply = button("Apply", () => onAnswer(remedies[menu.value].params), { disabled: true });
  const options = remedies.map(({ label }, index) => [index, label]);
  const menu = select([["", "Choose an answer…"], ...options], "", {
    "aria-label": "Answer",
    "data-fault": fault.detail,
    onchange(event) {
      event.stopPropagation();
      apply.disabled = !menu.value;
    },
  });
  return remedies.length > 0 && row(menu, apply);
}

function withItsOrder({ label, params }) {
  const order = Object.values(params.recode ?? {}).find(Array.isArray);
  return { label: order ? `${label}: ${asText(order).slice(0, 150)}` : label, params };
}

/** The reader's guesses at a column that it did not find, and then every other way. */
function waysToFind({ remedies = [], column, unused, wide }) {
  const titles = Object.fromEntries(layouts({ wide }));
  const guessed = remedies.map(({ label, params }) => ({
    label: params.layout ? `It is wide: ${titles[params.layout].toLowerCase()}` : label,
    params,
  }));
  const others = unused
    .filter((name) => !remedies.some(({ params }) => params.columns?.[column] === name))
    .map((name) => ({
      label: `It is ${name.slice(0, 80)}`,
      params: { columns: { [column]: name } },
    }));
  return [...guessed, ...others];
}

/** Where the reader offers no answers: those that need no guess, or that open an editor. */
function ownRemedies({ remedies = [], values = [], ours, kind, known, sheets }) {
  if (remedies.length) return [];
  if (sheets) {
    const each = sheets.map((sheet) => ({ label: `Read ${sheet}`, params: { sheet: [sheet] } }));
    return [...each, { label: "Read all as one table", params: { sheet: sheets } }];
  }
  if (["boolean", "rating"].includes(kind) && known.length === 2)
    return known.map((value) => ({ label: `True is ${value}`, params: { true_values: [value] } }));
  if (!ours || !values.some(Boolean)) return [];
  const recoding = (label, rule) => ({ label, params: { recode: { [ours]: rule } } });
  const unchanged = Object.fromEntries(values.map((value) => [value, value]));
  const omitting = {
    label: `No answer: ${asText(values).slice(0, 200)}`,
    params: { missing_values: { [ours]: values } },
  };
  return [
    values.length > 1 && values.every(isNaN) && recoding("Let me put them in order", values),
    recoding("Let me say what each stands for", unchanged),
    omitting,
  ].filter(Boolean);
}
