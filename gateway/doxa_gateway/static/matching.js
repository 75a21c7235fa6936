// Matching a user's table to ours: its layout, its columns, and those that hold the answers.
//
// The menus show what the reader will use. Only what the user chose is sent, and all of that stays,
// even names that the table has lost: dropping those would change the analysis unseen.

import {
  columnMenu,
  columnOptions,
  NOTHING_SEEN,
  orNothing,
  renewable,
  rowList,
  titled,
} from "./controls.js";
import {
  counted,
  distinct,
  field,
  fill,
  h,
  isSame,
  linkButton,
  optionsOf,
  row,
  select,
  stack,
  textBox,
  tickBoxes,
  ticked,
  words,
} from "./dom.js";
import { labelOf, throwIfFault } from "./refusals.js";

const NONE = "none";
// What the reader can take in place of a column.
const IMPLICIT = {
  file_name: "Each file's name",
  sheet_name: "Each sheet's name",
  row_number: "Each row's number",
};

export const isNeeded = ({ required, filled_in }) => required && !filled_in;

function withoutMatch(column) {
  if (isNeeded(column)) return "Choose a column…";
  return column.filled_in && column.role === "order" ? "The rows' order" : "Not in my file";
}

export function matching(table) {
  const marks = (parameter) => ({ table: table.name, parameter });
  const chosen = new Map();
  let [preview, chosenLayout] = [{ ...NOTHING_SEEN, matches: {} }, ""];
  const layout = select(layouts(table));
  const menus = table.columns.map((column) => {
    const { name, description } = column;
    const required = isNeeded(column);
    const menu = h("select", {
      class: required && "needed",
      onchange: () => choose(name, menu.value),
    });
    const about = {
      about: description,
      isOptional: !required,
      marks: { table: table.name, column: name },
    };
    return { ...column, menu, field: field(words(name), menu, about) };
  });
  const answers = answerTicks();
  const others = renewable(otherColumns);
  const answersField = field(labelOf("value_columns"), answers.element, {
    about: "Those that are ticked are read as answers.",
    marks: marks("value_columns"),
  });
  const othersField = field("Other columns", others.element, {
    about: "For a column that the analysis or another table knows by a different name.",
  });

  const isWide = () => layout.value !== "long";
  // A wide table's headers and cells stand for two of our columns.
  const inUse = ({ name, role }) =>
    !isWide() ||
    !(
      name === table.wide[1] ||
      (layout.value === "participant_rows"
        ? name === table.wide[0]
        : role === "person" || name === "participant")
    );

  /** One column can have one use, so it leaves any other menu. */
  function choose(name, theirs) {
    for (const other of menus) {
      if (other.name === name || !theirs || other.menu.value !== theirs || theirs in IMPLICIT)
        continue;
      chosen.set(other.name, NONE);
      other.menu.value = "";
    }
    chosen.set(name, theirs || NONE);
  }

  function showMenu(column) {
    const { name, role, menu } = column;
    const own = chosen.get(name);
    const [used = preview.matches[name] ?? "", ...spares] = own && own !== NONE ? [own].flat() : [];
    const isByFile = role === "study" && preview.later_columns;
    const offers = {
      file_name: !isByFile,
      sheet_name: preview.sheets.length > 1,
      row_number: role === "person",
    };
    const header = distinct(preview.header, used && !(used in IMPLICIT) ? used : []);
    const options = [
      ["", isByFile ? "Each file is a study" : withoutMatch(column)],
      ...columnOptions(header, preview),
      ...Object.entries(IMPLICIT).filter(([key]) => key === used || offers[key]),
    ].map(([key, title]) => [key, key === used ? [title, ...spares].join(", or else ") : title]);
    // Left alone if it can be, since the user may have it open.
    if (!isSame(column.options, options)) fill(menu, optionsOf((column.options = options)));
    menu.value = used;
  }

  function showLayout() {
    for (const column of menus) column.field.hidden = !inUse(column);
    answersField.hidden = !isWide();
  }
  layout.addEventListener("change", () => {
    chosenLayout = layout.value;
    answers.set(null);
    showLayout();
  });
  showLayout();

  const layoutAbout = { about: "Qualtrics gives a row for each person.", marks: marks("layout") };
  return {
    element: h(
      "div",
      { "data-table": table.name, "data-parameter": "columns" },
      h("h3", null, labelOf("columns")),
      table.wide && field("Layout", layout, layoutAbout),
      menus.map(({ field }) => field),
      table.wide && answersField,
      othersField,
    ),
    show(later) {
      preview = later;
      layout.value = chosenLayout || (preview.layout ?? "long");
      menus.forEach(showMenu);
      showLayout();
      const { header, labels, answers: taken } = preview;
      answers.show(
        { header, labels },
        taken,
        menus.filter(inUse).map(({ menu }) => menu.value),
      );
      others.offer({ header, labels });
      othersField.hidden = !preview.takes_more_columns;
    },
    /** The columns in use that have no match, though the user has not said that there is none. */
    unmatched: () =>
      menus.filter((column) => inUse(column) && !column.menu.value && !chosen.has(column.name)),
    values() {
      const own = menus.filter((column) => inUse(column) && chosen.has(column.name));
      const columns = {
        ...Object.fromEntries(own.map(({ name }) => [name, chosen.get(name)])),
        ...others.read(),
      };
      const found = {
        layout: chosenLayout,
        columns: orNothing(columns),
        value_columns: isWide() ? orNothing(answers.read() ?? []) : "",
      };
      return Object.fromEntries(Object.entries(found).filter(([, value]) => value !== ""));
    },
    check() {
      throwIfFault(
        isWide() && answers.read()?.length === 0 && "Tick the columns that hold the answers.",
        marks("value_columns"),
      );
      throwIfFault(others.fault(), marks("columns"));
      const twice = Object.values(others.read()).find((theirs) =>
        menus.some((one) => inUse(one) && one.menu.value === theirs),
      );
      throwIfFault(
        twice && `The column '${twice}' is matched twice. Remove it from Other columns.`,
        marks("columns"),
      );
    },
    /** Takes an answer to a question. Gives false if the option is not one of these. */
    set(option, value) {
      if (option === "layout") layout.value = chosenLayout = value;
      if (option === "value_columns") answers.set(value);
      for (const [name, theirs] of option === "columns" ? Object.entries(value) : []) {
        if (menus.some((column) => column.name === name)) choose(name, theirs);
        else others.set({ ...others.read(), [name]: theirs });
      }
      return ["layout", "value_columns", "columns"].includes(option);
    },
  };
}

export function layouts({ wide }) {
  const [thing, answer] = wide ?? [];
  return [
    ["long", `A row for each ${answer}`],
    ["participant_rows", `A row for each person, a column for each ${thing}`],
    ["participant_columns", `A row for each ${thing}, a column for each person`],
  ];
}

/** Ticks for a wide table's answers. `read` gives null while the reader chooses them. */
function answerTicks() {
  const [holder, count] = [h("div"), h("span", { class: "about", role: "status" })];
  const search = h("input", {
    type: "search",
    placeholder: "Search, as in Q1_",
    "aria-label": "Search the columns",
  });
  let [chosen, shown] = [null, null];
  const labels = () => [...holder.querySelectorAll("label")];
  const changed = () => element.dispatchEvent(new Event("change", { bubbles: true }));
  const showCount = () => fill(count, `${counted(ticked(holder).length, "column")} ticked`);
  function filter() {
    for (const label of labels())
      label.hidden = !label.textContent.toLowerCase().includes(search.value.toLowerCase());
  }
  function take() {
    chosen = ticked(holder);
    showCount();
  }
  const tick = (isTicked) => () => {
    for (const { hidden, control } of labels())
      control.checked = !control.disabled && isTicked(!hidden, control.checked);
    take();
    changed();
  };
  search.addEventListener("input", filter);
  search.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  holder.addEventListener("change", take);
  const element = stack(
    search,
    row(
      linkButton(
        "Only these",
        tick((isFound) => isFound),
      ),
      linkButton(
        "Tick these",
        tick((isFound, was) => isFound || was),
      ),
      linkButton(
        "Untick these",
        tick((isFound, was) => !isFound && was),
      ),
      linkButton("Reset", () => ((chosen = null), changed()), "Let doxa choose the answer columns"),
    ),
    holder,
    count,
  );
  function show(seen, taken, matched) {
    if (!isSame(shown, seen)) {
      fill(
        holder,
        tickBoxes(seen.header, [], (name) => titled(name, seen)),
      );
      holder.firstChild.classList.add("listed");
      shown = seen;
      filter();
    }
    // A suggestion may hold ranges, which only the reader can spell out.
    const isSpelled = chosen?.every((name) => seen.header.includes(name));
    const names = new Set(isSpelled ? chosen : taken);
    for (const { control } of labels()) {
      control.disabled = matched.includes(control.value);
      control.checked = names.has(control.value) && !control.disabled;
    }
    if (isSpelled) chosen = ticked(holder);
    showCount();
  }
  return { element, show, read: () => chosen, set: (value) => (chosen = value) };
}

function otherColumns(value, seen) {
  function makeRow([name, column] = []) {
    const theirs = columnMenu(seen, column, "Your column", ["", "Your column…"]);
    const ours = textBox(name, {
      placeholder: "stands for…",
      "aria-label": "The name that it stands for",
    });
    return {
      element: [theirs, ours],
      read: () => theirs.value && [ours.value.trim(), theirs.value],
      fault: () =>
        !theirs.value !== !ours.value.trim() &&
        "Under Other columns, give both a column and the name that it stands for.",
    };
  }
  const { element, entries, fault } = rowList(
    "Match another column",
    makeRow,
    Object.entries(value ?? {}),
  );
  return { element, fault, read: () => orNothing(Object.fromEntries(entries())) };
}
