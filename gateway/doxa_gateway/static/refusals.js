// The server's refusals in the page's own terms, and the controls that they lead to.

import { Problem } from "./api.js";
import { linkButton, ticked, words } from "./dom.js";

const LABELS = {
  by: "Compare by",
  columns: "Match your columns",
  where: "Rows to keep",
  value_columns: "Answer columns",
};
// An example of how to type an option, which ends with its sentence.
const EXAMPLE = /(,? (as in|such as) [^.]*?[={]|: \{|: COLUMN=).*?(?=\.( |$)|$)/g;
// The rest of a shell's syntax: the column in `to rating=99`, and a condition after `where`.
const AIMED = /(?<= to '?)\w+=(?=\S)|(?<= where) \w+!?=\w+/g;
// A parameter with its value, as in `scale=log` or where={"training": [0]}.
const ASSIGNED = /(\bset )?`?\b(\w+)=(\{[^}]*\}|[^\s,`]*[^\s,.`])`?/gi;
// A quoted text, which may be the user's, or a word.
const TERM = /(?<!\w)(['"`])(.*?)\1(?!\w)|\w+/g;
const NAMING = /\b(the )?parameters? $/i;

export const labelOf = (name) => (Object.hasOwn(LABELS, name) ? LABELS[name] : words(name));

/** Throws a fault that the page found by itself, if there is one, as the server would. */
export function throwIfFault(detail, facts) {
  if (detail) throw new Problem({ status: 422, detail, ...facts });
}

/** The text with controls' labels in place of parameters' names, and no JSON. */
export function inPageTerms(text, parameters, { column, value } = {}) {
  const isParameter = (name) => parameters.some((parameter) => parameter.name === name);
  const inWords = (whole, set, name, given) =>
    isParameter(name)
      ? `${set ?? ""}\`${name}\` ${set ? "" : "set "}to ${given.replace(/[{}"[\]]/g, "")}`
      : whole;
  const plain = text.replace(EXAMPLE, "").replace(AIMED, "").replace(ASSIGNED, inWords);
  let [said, done] = ["", 0];
  for (const { 0: whole, 1: quote, 2: name = whole, index } of plain.matchAll(TERM)) {
    if (!isParameter(name)) continue;
    const before = plain.slice(done, index);
    const isListed = done > 0 && /^,? (or|and) $/.test(before);
    // A bare word such as "where" is most often English, and a quoted one may be the user's.
    const isLed = quote
      ? name === "by" || isListed || /\b(set|with|in|as|give|use|leave out) $/i.test(before)
      : name.includes("_") || (name !== "by" && /\b(set|with|in|unless) $/i.test(before));
    const isMeant = quote === "`" || (isLed && !(quote && [column, value].includes(name)));
    if (!isMeant && !NAMING.test(before)) continue;
    said += `${before.replace(NAMING, "")}“${labelOf(name)}”`;
    done = index + whole.length;
  }
  return said + plain.slice(done);
}

/** A fault's text in the page's terms. If it `isAsked`, without what its menu of answers says. */
export function faultText(fault, parameters) {
  const { isAsked, isLacking, remedies = [], column, kind } = fault;
  const text = inPageTerms(fault.detail, parameters, fault);
  if (!isAsked) return text;
  const [cause, ...rest] = text.split(/(?<=\.) (?=[A-Z\d])/);
  if (isLacking) {
    const what = kind ? column.replaceAll("_", " ") : `'${column}'`;
    const orWide = remedies[0]?.params.layout ? ", or that the table is wide" : "";
    return `${cause} Say which of your columns is the ${what}${orWide}.`;
  }
  const namesControl = (sentence) => remedies.length > 0 && sentence.includes("“");
  return [cause, ...rest.filter((sentence) => !namesControl(sentence))].join(" ");
}

/** The control that mends a fault, by its facts: its file, column, parameter or table. */
export function controlToMend(form, fault) {
  const { table, column, parameter, changed, file, remedies, sweep_point = {} } = fault;
  const marked = [...form.querySelectorAll("[data-parameter], [data-table]")].filter(
    (control) =>
      (!table || (control.dataset.table ?? table) === table) && !control.closest("[hidden]"),
  );
  const withData = (key, value) => value && marked.find(({ dataset }) => dataset[key] === value);
  const menu =
    withData("column", column) ||
    (column && marked.find(({ dataset, value }) => dataset.column && value === column));
  const names = [parameter, ...Object.keys(remedies?.[0]?.params ?? {})];
  return [
    withData("file", changed),
    menu?.value === "" && menu,
    parameter in sweep_point && withData("parameter", "sweep"),
    ...names.map((name) => (name === "columns" && menu) || withData("parameter", name)),
    menu,
    marked.find((control) => column && !control.dataset.table && ticked(control).includes(column)),
    withData("file", file),
    withData("table", table),
  ].find(Boolean);
}

/** A button that goes to the control that `find` gives, if there is one. */
export const showMe = (find) => find() && linkButton("Show me", () => reveal(find()));

export function reveal(control) {
  for (let node = control; (node = node.parentElement?.closest("details"));) node.open = true;
  (control.querySelector("input:not([hidden]), select, button") ?? control).focus();
  control.scrollIntoView({ block: "center" });
}
