// One input table: its files, a look at its first rows, and how to read it.

import { NOTHING_SEEN, valuesOf } from "./controls.js";
import {
  counted,
  distinct,
  fill,
  h,
  isSame,
  prose,
  statusLine,
  table as tableOf,
  tag,
  words,
} from "./dom.js";
import { fileList } from "./files.js";
import { matching } from "./matching.js";
import { readingOptions } from "./reading.js";
import { inPageTerms } from "./refusals.js";

const SHOWN_ROWS = 5;
const SHOWN_COLUMNS = 300;
const COUNTED = {
  study: ["study", "studies"],
  person: ["person", "people"],
  item: ["item", "items"],
};

export function tableInput(analysis, table, example) {
  const [matches, reading] = [matching(table), readingOptions(analysis, table)];
  const [firstRows, questions, status] = [h("div"), h("div"), statusLine()];
  const expected = expectedColumns(table);
  const choices = h("div", null, firstRows, questions, matches.element, reading.element);
  let [preview, version, faults] = [null, 0, []];

  const list = fileList(table, example, () => {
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
    [expected.hidden, choices.hidden, matches.element.hidden] = [hasFiles, !hasFiles, !preview];
    if (!hasFiles) status.clear();
    else if (!table.required) element.open = true;
  }

  function show(later) {
    if (!isSame([preview?.header, preview?.rows], [later.header, later.rows])) {
      const rows = later.rows.slice(0, SHOWN_ROWS).map((row) => row.slice(0, SHOWN_COLUMNS));
      const header = later.header.slice(0, SHOWN_COLUMNS);
      fill(
        firstRows,
        header.length > 0 &&
          tableOf(`First rows of ${table.name}`, header, rows, { class: "scroll preview" }),
      );
    }
    preview = later;
    matches.show(preview);
    matches.element.hidden = !preview.header.length;
    reading.offer(inTheFile(table, preview));
    // How it is read is not settled while there are faults.
    const isSettled = !preview.faults.length;
    const notes = isSettled
      ? preview.notes.map((note) => ` ${inPageTerms(note, analysis.parameters)}`)
      : [];
    status.say(howItIsRead(preview, isSettled), notes);
  }

  element.addEventListener("dragover", () => element.classList.add("over"));
  element.addEventListener("dragleave", () => element.classList.remove("over"));
  element.addEventListener("drop", ({ dataTransfer }) => {
    element.classList.remove("over");
    if ([...dataTransfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory))
      status.fail(new Error("That is a folder. Drop the files that are in it, or a zip of it."));
    else list.add([...dataTransfer.files]);
  });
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
    set: (option, value) => matches.set(option, value) || reading.set(option, value),
    check: () => [matches, reading].forEach((part) => part.check()),
    ask(later, question) {
      // What is said of one of a wide table's answer columns holds for them all.
      const ours = ({ column }) => (preview.answers.includes(column) ? table.wide[1] : column);
      const asked = (fault) => question({ ...fault, table: table.name, ours: ours(fault) });
      if (!isSame(faults, later)) fill(questions, (faults = later).map(asked));
    },
  };
}

function howItIsRead({ row_count, header, counts }, isSettled) {
  if (!header.length) return "";
  const found = Object.entries(COUNTED)
    .filter(([role]) => isSettled && counts[role])
    .map(
      ([role, nouns]) => `${counts[role].toLocaleString("en")} ${nouns[Number(counts[role] > 1)]}`,
    );
  const read = found.length ? `, read as ${new Intl.ListFormat("en-GB").format(found)}` : "";
  return `${counted(row_count, "row")} and ${counted(header.length, "column")}${read}.`;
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
function asAnalysed({ columns }, preview) {
  const { header, values, labels, matches, answers } = preview;
  const ourName = new Map(Object.entries(matches).map(([ours, theirs]) => [theirs, ours]));
  const named = (theirs) => ourName.get(theirs) ?? theirs;
  const renamed = (object) =>
    Object.fromEntries(Object.entries(object).map(([name, value]) => [named(name), value]));
  const taken = columns
    .filter(({ role }) => ["person", "item", "answer"].includes(role))
    .map(({ name }) => name);
  return {
    ...NOTHING_SEEN,
    header: header.map(named),
    values: renamed(values),
    labels: renamed(labels),
    ours: Object.keys(matches),
    taken: [...taken, ...answers],
  };
}

function expectedColumns({ columns }) {
  const line = ({ name, required, description }) =>
    h(
      "div",
      null,
      h("dt", null, name, !required && tag("optional")),
      h("dd", null, prose(description)),
    );
  return h(
    "div",
    null,
    h("h3", null, "Its columns, under any names"),
    h("dl", { class: "columns" }, columns.map(line)),
  );
}
