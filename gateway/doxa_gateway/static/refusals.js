// The server's refusals in the page's own terms, and the controls that they lead to.

import { Problem } from "./api.js";
import { linkButton, words } from "./dom.js";

const LABELS = {
  columns: "Match your columns",
  where: "Rows to keep",
  value_columns: "Answer columns",
};
// An example of how to type an option, which ends with its sentence.
const EXAMPLE = /(,? (as in|such as) [^.]*?[={]|: \{).*?(?=\.( |$)|$)/g;
// The rest of a shell's syntax: the column in `to rating=99`, and a condition after `where`.
const AIMED = /(?<= to )\w+=(?=\S)|(?<= where) \w+!?=\w+/g;
// A quoted text, which may be the user's, or a word.
const TERM = /(?<!\w)(['"`])(.*?)\1(?!\w)|\w+/g;
const NAMING = /\b(the )?parameter $/i;

export const labelOf = (name) => (Object.hasOwn(LABELS, name) ? LABELS[name] : words(name));

/** Throws a fault that the page found by itself, if there is one, as the server would. */
export function unready(detail, facts) {
  if (detail) throw new Problem({ status: 422, detail, ...facts });
}

/** The text in pieces: strings, and a {name} for each mention of a parameter. */
function pieces(text, parameters, { column, value } = {}) {
  const [plain, found] = [text.replace(EXAMPLE, "").replace(AIMED, ""), []];
  let done = 0;
  for (const { 0: whole, 1: quote, 2: name = whole, index } of plain.matchAll(TERM)) {
    if (!parameters.some((parameter) => parameter.name === name)) continue;
    const before = plain.slice(done, index);
    // A bare word such as "where" is most often English, and a quoted one may be the user's.
    const isMeant = quote
      ? quote === "`" ||
        (/\b(set|with|in|as|give) $/i.test(before) && ![column, value].includes(name))
      : name.includes("_") || /\b(set|with|in) $/i.test(before);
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

/** A fault's text, and a button that goes to the control which mends it. */
export function explained(facts, analysis, form) {
  const mentioned = pieces(facts.detail, analysis.parameters, facts).flatMap(
    ({ name }) => name ?? [],
  );
  const find = () => culprit(form(), facts, mentioned);
  const control = find();
  const menu = culprit(form(), { table: facts.table, column: facts.column }, []);
  let text = inPageTerms(facts.detail, analysis.parameters, facts);
  // The server would list the file's columns, which the menu does.
  if (menu?.matches(".needed") && !menu.value && /has no column '[^']*'\./.test(text)) {
    const { table, column } = menu.dataset;
    const orWide = facts.remedies?.[0]?.params.layout ? ", or another layout" : "";
    text = `Under ${words(table)}, choose which of your columns is the ${column.replaceAll("_", " ")}${orWide}.`;
  }
  return {
    text,
    control,
    mentioned,
    showMe: control && linkButton("Show me", () => reveal(find())),
  };
}

/** The control that mends a fault: a changed file's, the remedy's, the column's, or the table's. */
function culprit(form, { table, column, parameter, changed, file, remedies }, mentioned) {
  const marked = [...form.querySelectorAll("[data-parameter], [data-table]")].filter(
    (control) =>
      (!table || (control.dataset.table ?? table) === table) && !control.closest("[hidden]"),
  );
  const withData = (key, value) => value && marked.find(({ dataset }) => dataset[key] === value);
  const menu =
    withData("column", column) ||
    (column && marked.find(({ dataset, value }) => dataset.column && value === column));
  const names = [parameter, ...Object.keys(remedies?.[0]?.params ?? {}), ...mentioned];
  return [
    withData("file", changed),
    ...names.map((name) => (name === "columns" && menu) || withData("parameter", name)),
    menu,
    withData("file", file),
    withData("table", table),
  ].find(Boolean);
}

export function reveal(control) {
  for (let node = control; (node = node.parentElement?.closest("details"));) node.open = true;
  (control.querySelector("input:not([hidden]), select, button") ?? control).focus();
  control.scrollIntoView({ block: "center" });
}
