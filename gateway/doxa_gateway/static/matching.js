// Matching a user's table to ours: its layout, its columns, and the rows to keep.

import { button, counted, field, fill, h, select, tickBoxes, ticked, words } from "./dom.js";

/** `options()` gives the table's `layout`, `columns`, `value_columns` and `where`, where they are set. */
export function matching(table, preview) {
  const layout = layoutChoice(table);
  const columns = table.columns.map((column) => columnChoice(table, column, preview));
  const grid = table.wide && gridChoice(table, preview);
  const renames = rowList("Match another column", () => renameRow(preview));
  const filters = rowList("Add a filter", () => filterRow(preview));
  const isWide = () => layout.value !== "long";
  // A wide table's headers and cells stand for two of our columns.
  const inUse = ({ name }) =>
    !isWide() ||
    ![layout.value === "participant_rows" ? table.wide[0] : "participant", table.wide[1]].includes(
      name,
    );

  function showLayout() {
    for (const column of columns) column.element.hidden = !inUse(column);
    if (grid) grid.element.hidden = !isWide();
  }
  layout.addEventListener("change", showLayout);
  showLayout();

  function options() {
    const changed = columns.filter(
      (column) => inUse(column) && column.read() !== (preview.matches[column.name] ?? ""),
    );
    const found = {
      layout: isWide() ? layout.value : "",
      columns: Object.fromEntries([
        ...changed.map(({ name, read }) => [name, read()]),
        ...renames.entries(),
      ]),
      value_columns: isWide() ? grid.read() : [],
      where: joinedFilters(filters.entries()),
    };
    return Object.fromEntries(
      Object.entries(found).filter(([, value]) => Object.keys(value).length),
    );
  }

  const marks = (parameter) => ({ table: table.name, parameter });
  const element = h(
    "div",
    null,
    h("h3", null, "Match your columns"),
    table.wide &&
      field("Layout", layout, {
        about: "Qualtrics gives a row for each person.",
        marks: marks("layout"),
      }),
    columns.map((column) => column.element),
    grid?.element,
    preview.takes_more_columns &&
      field("Other columns", renames.element, {
        about: "For a column that the analysis or another table knows by a different name.",
      }),
    field("Rows to keep", filters.element, {
      about: "All of them, unless you filter: to those who finished, say.",
      marks: marks("where"),
    }),
  );
  return { element, options };
}

function layoutChoice({ wide }) {
  const [thing, answer] = wide ?? [];
  return select([
    ["long", `A row for each ${answer}`],
    ["participant_rows", `A row for each person, a column for each ${thing}`],
    ["participant_columns", `A row for each ${thing}, a column for each person`],
  ]);
}

/** A column's name, with its question where the file has one. */
function titled(name, { labels }) {
  const label = labels && Object.hasOwn(labels, name) && labels[name];
  return label && label !== name ? `${name}: ${label}` : name;
}

const headerOptions = (preview) =>
  preview.header.map((name) => [name, titled(name, preview).slice(0, 80)]);

function columnChoice(table, { name, required, description }, preview) {
  const match = preview.matches[name];
  // A column that already has our name is always read, so leaving it out is not offered.
  const none = match ? [] : [["", required ? "Choose a column…" : "Not in my file"]];
  const control = select([...none, ...headerOptions(preview)], match, {
    class: required && "needed",
  });
  const about = {
    about: description,
    tag: !required && "optional",
    marks: { table: table.name, column: name },
  };
  return { name, element: field(words(name), control, about), read: () => control.value };
}

function gridChoice(table, preview) {
  const boxes = tickBoxes(preview.header, [], (name) => titled(name, preview));
  const count = h("span", { class: "about", role: "status" });
  const search = h("input", {
    type: "search",
    placeholder: "Search, as in Q1_",
    "aria-label": "Search the columns",
  });
  const showCount = () => fill(count, `${counted(ticked(boxes).length, "column")} ticked`);
  const tick = (checked) => () => {
    for (const label of boxes.children) if (!label.hidden) label.control.checked = checked;
    showCount();
  };
  search.addEventListener("input", () => {
    for (const label of boxes.children)
      label.hidden = !label.textContent.toLowerCase().includes(search.value.toLowerCase());
  });
  search.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  boxes.addEventListener("change", showCount);
  boxes.classList.add("listed");
  const buttons = [
    button("Tick these", tick(true), { class: "link" }),
    button("Untick", tick(false), { class: "link" }),
  ];
  const control = h(
    "div",
    { class: "stack", role: "group" },
    search,
    h("div", { class: "row" }, buttons, count),
    boxes,
  );
  const about =
    "Tick the columns that hold the answers. With none ticked, all that have no other use are taken.";
  const marks = { table: table.name, parameter: "value_columns" };
  return { element: field("Answer columns", control, { about, marks }), read: () => ticked(boxes) };
}

/** Rows that the user adds and removes. Each row's `read` gives a [key, value] pair, or nothing. */
function rowList(action, makeRow) {
  const rows = new Set();
  const add = button(action, addRow, { class: "link" });
  function addRow() {
    const row = makeRow();
    const remove = () => {
      rows.delete(row);
      element.remove();
      add.focus();
    };
    const element = h(
      "div",
      { class: "stack added" },
      row.controls,
      button("Remove", remove, { class: "link" }),
    );
    rows.add(row);
    add.before(element);
    row.controls[0].focus();
  }
  const entries = () => [...rows].map((row) => row.read()).filter(Boolean);
  return { element: h("div", { class: "stack", role: "group" }, add), entries };
}

function renameRow(preview) {
  const theirs = select([["", "Your column…"], ...headerOptions(preview)], "", {
    "aria-label": "Your column",
  });
  const ours = h("input", {
    type: "text",
    placeholder: "stands for…",
    "aria-label": "The name that it stands for",
  });
  function read() {
    if (!theirs.value !== !ours.value.trim())
      throw new Error("Under Other columns, give both a column and the name that it stands for.");
    return theirs.value && [ours.value.trim(), theirs.value];
  }
  return { controls: [theirs, ours], read };
}

function filterRow(preview) {
  const column = select([["", "Choose a column…"], ...headerOptions(preview)], "", {
    "aria-label": "Column to filter on",
  });
  const values = h("div");
  column.addEventListener("change", () => {
    const control = Object.hasOwn(preview.values, column.value)
      ? tickBoxes(preview.values[column.value])
      : h("textarea", { rows: 3, placeholder: "One value on each line" });
    control.ariaLabel = "Values to keep";
    fill(values, column.value ? control : null);
  });
  function read() {
    if (!column.value) return null;
    const typed = values
      .querySelector("textarea")
      ?.value.split("\n")
      .filter((line) => line.trim());
    const kept = typed ?? ticked(values);
    if (!kept.length)
      throw new Error(
        `The filter on ${column.value} keeps nothing. Choose its values, or remove it.`,
      );
    return [column.value, kept];
  }
  return { controls: [column, values], read };
}

function joinedFilters(entries) {
  const twice = entries.find(
    ([column], index) => entries.findIndex(([other]) => other === column) < index,
  );
  if (twice) throw new Error(`There are two filters on ${twice[0]}. Put all its values in one.`);
  return Object.fromEntries(entries);
}
