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

/** The text in pieces: strings, and a {name} for each mention of a parameter. */
function pieces(text, parameters, { column, value } = {}) {
  const isParameter = (name) => parameters.some((parameter) => parameter.name === name);
  const inWords = (whole, set, name, given) =>
    isParameter(name)
      ? `${set ?? ""}\`${name}\` ${set ? "" : "set "}to ${given.replace(/[{}"[\]]/g, "")}`
      : whole;
  const plain = text.replace(EXAMPLE, "").replace(AIMED, "").replace(ASSIGNED, inWords);
  const found = [];
  let done = 0;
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
    found.push(before.replace(NAMING, ""), { name });
    done = index + whole.length;
  }
  return [...found, plain.slice(done)];
}

/** The text with controls' labels in place of parameters' names, and no JSON. */
export const inPageTerms = (text, parameters, facts) =>
  pieces(text, parameters, facts)
    .map((piece) => (piece.name ? `“${labelOf(piece.name)}”` : piece))
    .join("");

export const isLacking = ({ table, column, detail }) =>
  Boolean(table && column) && /^Table '\w+': It has no column '[^']*'(\.|, but)/.test(detail);

/** A fault's text, and a button that goes to the control which mends it, or to its question. */
export function explained(facts, analysis, form, { isAsked } = {}) {
  const mentioned = pieces(facts.detail, analysis.parameters, facts).flatMap(
    ({ name }) => name ?? [],
  );
  const menu = controlToMend(form(), { table: facts.table, column: facts.column }, []);
  const isDirect = isAsked || (isLacking(facts) && menu?.dataset.column);
  const find = () =>
    (!isDirect && askedIn(form(), facts)) || controlToMend(form(), facts, mentioned);
  const control = find();
  let text = inPageTerms(facts.detail, analysis.parameters, facts);
  // The server would list the file's columns, which the menus do.
  if (isLacking(facts)) {
    const orWide = facts.remedies?.[0]?.params.layout ? ", or that the table is wide" : "";
    const what = menu?.dataset.column ? facts.column.replaceAll("_", " ") : `'${facts.column}'`;
    text = `Under ${words(facts.table)}, say which of your columns is the ${what}${orWide}.`;
  }
  return {
    text,
    control,
    mentioned,
    showMe: control && linkButton("Show me", () => reveal(find())),
  };
}

const askedIn = (form, { detail }) =>
  [...form.querySelectorAll(".question select")].find(({ dataset }) => dataset.fault === detail);

/** The control that mends a fault: a changed file's, the remedy's, the column's, or the table's. */
function controlToMend(
  form,
  { table, column, parameter, changed, file, remedies, detail = "" },
  mentioned,
) {
  const marked = [...form.querySelectorAll("[data-parameter], [data-table]")].filter(
    (control) =>
      (!table || (control.dataset.table ?? table) === table) && !control.closest("[hidden]"),
  );
  const withData = (key, value) => value && marked.find(({ dataset }) => dataset[key] === value);
  const menu =
    withData("column", column) ||
    (column && marked.find(({ dataset, value }) => dataset.column && value === column));
  // One of our columns that the message asks for, and that is not matched yet.
  const isAskedFor = ({ dataset: { column }, value }) =>
    column && !value && new RegExp(`the column '${column}'|'${column}' column`).test(detail);
  const names = [parameter, ...Object.keys(remedies?.[0]?.params ?? {}), ...mentioned];
  return [
    withData("file", changed),
    marked.find(isAskedFor),
    ...names.map((name) => (name === "columns" && menu) || withData("parameter", name)),
    menu,
    marked.find((control) => column && !control.dataset.table && ticked(control).includes(column)),
    withData("file", file),
    withData("table", table),
  ].find(Boolean);
}

export function reveal(control) {
  for (let node = control; (node = node.parentElement?.closest("details"));) node.open = true;
  (control.querySelector("input:not([hidden]), select, button") ?? control).focus();
  control.scrollIntoView({ block: "center" });
}
