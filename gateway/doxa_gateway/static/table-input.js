// One input table: its files, a look at its first rows, and how to read it.

import { NOTHING_SEEN, valuesOf } from "./controls.js";
import {
  aside,
  counted,
  distinct,
  fill,
  h,
  isSame,
  linkButton,
  prose,
  statusLine,
  table as tableOf,
  tag,
  words,
} from "./dom.js";
import { droppedFiles, fileList } from "./files.js";
import { isNeeded, matching } from "./matching.js";
import { readingOptions } from "./reading.js";
import { inPageTerms, reveal } from "./refusals.js";

const SHOWN_ROWS = 5;
const SHOWN_COLUMNS = 300;
const SHOWN_UNUSED = 8;
const UNREAD = { ...NOTHING_SEEN, matches: {}, answers: [], studies: [] };
const COUNTED = {
  study: ["study", "studies"],
  person: ["person", "people"],
  item: ["item", "items"],
};

/** `start` has the `files` and reading `options` to begin with. See files.js for `divert`. */
export function tableInput(analysis, table, start, divert) {
  const [matches, reading] = [matching(table), readingOptions(analysis, table)];
  const [firstRows, questions, status] = [h("div"), h("div"), statusLine()];
  const expected = expectedColumns(table);
  const notes = h("ul", { class: "notes about", "aria-label": `Notes on ${table.name}` });
  const choices = h("div", null, notes, firstRows, questions, matches.element, reading.element);
  let [preview, shown, version, faults] = [UNREAD, null, 0, []];

  const list = fileList(table, analysis.dataSuffix, start.files, divert, () => {
    version += 1;
    showFiles();
    element.dispatchEvent(new Event("change", { bubbles: true }));
  });
  const element = h(
    table.required ? "section" : "details",
    { class: "card", "aria-label": words(table.name) },
    h(
      table.required ? "header" : "summary",
      null,
      h("h2", null, words(table.name)),
      !table.required && tag("optional"),
      h("span", { class: "about" }, prose(table.description)),
    ),
    list.element,
    status.element,
    expected,
    choices,
  );

  /** The user's choices outlast the files, since the next is often the last one mended. */
  function showFiles() {
    const hasFiles = list.files().length > 0;
    [expected.hidden, choices.hidden, matches.element.hidden] = [
      hasFiles,
      !hasFiles,
      !preview.header.length,
    ];
    if (!hasFiles) status.clear();
    else if (!table.required) element.open = true;
  }

  function show(later) {
    if (!isSame(shown, [later.header, later.rows])) {
      shown = [later.header, later.rows];
      const rows = later.rows.slice(0, SHOWN_ROWS).map((row) => row.slice(0, SHOWN_COLUMNS));
      const header = later.header.slice(0, SHOWN_COLUMNS);
      fill(
        firstRows,
        header.length > 0 &&
          tableOf(`First rows of ${table.name}`, header, rows, { class: "scroll preview" }),
      );
    }
    preview = { ...later, header: [...later.header, ...(later.later_columns ?? [])] };
    matches.show(preview);
    matches.element.hidden = !preview.header.length;
    reading.offer(inTheFile(table, preview));
    // How it is read is not settled while there are faults.
    const isSettled = !preview.faults.length;
    const note = (text) => h("li", null, prose(inPageTerms(text, analysis.parameters)));
    fill(notes, isSettled && preview.notes.map(note));
    status.say(howItIsRead(later, isSettled));
  }

  /** A line for a table whose spare columns may be optional ones of ours, under other names. */
  function reminder() {
    const used = new Set([...Object.values(preview.matches), ...preview.answers]);
    const unused = preview.header.filter((name) => !used.has(name));
    const unmatched = matches.unmatched();
    if (preview.faults.length || !unmatched.length || !unused.length) return null;
    const ours = unmatched.map(({ name }) => words(name)).join(", ");
    const more = unused.length > SHOWN_UNUSED ? ` and ${unused.length - SHOWN_UNUSED} more` : "";
    return aside(
      `Under ${words(table.name)}, these have no column: ${ours}. `,
      `Your unmatched columns are ${unused.slice(0, SHOWN_UNUSED).join(", ")}${more}. `,
      linkButton("Match them", () => reveal(unmatched[0].menu)),
    );
  }

  /** A fault with what its answers need to know of the table. See questions.js. */
  function withContext(fault) {
    const { header, matches, answers } = preview;
    const { column, values = [] } = fault;
    // What is said of one of a wide table's answer columns holds for them all.
    const ours = answers.includes(column) ? table.wide[1] : column;
    const declared = table.columns.find(({ name }) => name === ours || matches[name] === ours);
    return {
      ...fault,
      table: table.name,
      wide: table.wide,
      ours,
      kind: declared?.kind,
      known: valuesOf(inTheFile(table, preview), matches[ours] ?? ours).filter(
        (value) => !/^(NA|N\/A|NaN|null|)$/i.test(value),
      ),
      unused: header.filter((name) => !Object.values(matches).includes(name)),
      isLacking: Boolean(column) && !values.length && !header.includes(column) && !matches[column],
    };
  }

  element.addEventListener("dragover", () => element.classList.add("over"));
  element.addEventListener("dragleave", () => element.classList.remove("over"));
  element.addEventListener("drop", ({ dataTransfer }) => {
    element.classList.remove("over");
    droppedFiles(dataTransfer).then(list.add, status.fail);
  });
  const set = (option, value) => matches.set(option, value) || reading.set(option, value);
  for (const [option, value] of Object.entries(start.options)) set(option, value);
  showFiles();
  return {
    name: table.name,
    element,
    status,
    show,
    add: list.add,
    files: list.files,
    version: () => version,
    seen: () => asAnalysed(table, preview),
    options: () => ({ ...reading.values(), ...matches.values() }),
    set,
    check: () => [matches, reading].forEach((part) => part.check()),
    withContext,
    reminder,
    faults: () => faults,
    ask(later, question) {
      const told = later.map((fault) => ({ ...withContext(fault), isAsked: true }));
      if (!isSame(faults, told)) fill(questions, (faults = told).map(question));
    },
  };
}

function howItIsRead({ row_count, header, counts, later_columns }, isSettled) {
  if (!header.length) return "";
  const found = Object.entries(COUNTED)
    .filter(([role]) => isSettled && counts[role])
    .map(
      ([role, nouns]) => `${counts[role].toLocaleString("en")} ${nouns[Number(counts[role] > 1)]}`,
    );
  const read = found.length ? `, read as ${new Intl.ListFormat("en-GB").format(found)}` : "";
  const size = `${counted(row_count, "row")} and ${counted(header.length, "column")}`;
  return later_columns ? `Several files${read}. The first has ${size}.` : `${size}${read}.`;
}

/** The columns that filters and recodes can name. A wide table's answers have one name as well. */
function inTheFile({ wide }, preview) {
  const { header, values, labels, sheets, answers } = preview;
  if (!answers.length) return { header, values, labels, sheets };
  const all = distinct(...answers.map((name) => valuesOf(preview, name)));
  return {
    header: distinct(wide[1], header),
    values: { ...values, [wide[1]]: all },
    labels: { ...labels, [wide[1]]: "every answer column" },
    sheets,
  };
}

/** The columns under the names that the analysis knows. `ours` are those that it was matched. */
function asAnalysed(table, preview) {
  const { header, labels, matches, answers, studies } = preview;
  const ourName = new Map(Object.entries(matches).map(([ours, theirs]) => [theirs, ours]));
  const named = (theirs) => ourName.get(theirs) ?? theirs;
  const renamed = (object) =>
    Object.fromEntries(Object.entries(object).map(([name, value]) => [named(name), value]));
  const study = table.columns.find(({ role }) => role === "study");
  return {
    ...NOTHING_SEEN,
    header: header.map(named),
    values: {
      ...renamed(inTheFile(table, preview).values),
      ...(study && { [study.name]: studies }),
    },
    labels: renamed(labels),
    theirs: matches,
    ours: Object.keys(matches),
    taken: [...table.columns.map(({ name }) => name), ...answers],
  };
}

function expectedColumns({ columns }) {
  const line = (column) =>
    h(
      "div",
      null,
      h("dt", null, column.name, !isNeeded(column) && tag("optional")),
      h("dd", null, prose(column.description)),
    );
  return h(
    "div",
    null,
    h("h3", null, "Its columns, under any names"),
    h("dl", { class: "columns" }, columns.map(line)),
  );
}
