// Two jobs side by side.

import { json } from "./api.js";
import { aside, asText, field, fill, h, prose, select, statusLine, table, words } from "./dom.js";
import { jobLink, origin, simulatedMark, stateBadge } from "./job-facts.js";
import { labelOf } from "./refusals.js";

const LETTERS = ["A", "B"];
const NUMBERS = {
  maximumFractionDigits: 0,
  maximumSignificantDigits: 3,
  roundingPriority: "morePrecision",
};

export async function compareView({ analysisOf, signal }, id, otherId) {
  const link = `/v1/jobs/${id}/compare/${otherId}`;
  const { jobs, differences, table_names, tables } = await json(link, { signal });
  const [shown, status] = [h("div", null, tablesView(tables)), statusLine()];
  const onchange = status.guard(async () => {
    const name = choice.value;
    const { tables } = await json(`${link}?${new URLSearchParams({ table: name })}`, { signal });
    if (name === choice.value) fill(shown, tablesView(tables));
  });
  const choice = select(
    table_names.map((name) => [name, words(name)]),
    tables.find(Boolean)?.name,
    { onchange },
  );
  const unset = (name, index) => {
    const declared = analysisOf(jobs[index].kind)?.parameters.find((one) => one.name === name);
    return h("span", { class: "about" }, asText(declared?.automatic) || "not set");
  };
  const cells = ({ name, values }) => [
    labelOf(name),
    ...values.map((value, index) => asText(value) || unset(name, index)),
  ];
  return [
    h("h1", null, "Compare two jobs"),
    h("div", { class: "pair" }, jobs.map(findingCard)),
    h(
      "section",
      { class: "card" },
      h("h2", null, "What differs"),
      differences.length
        ? table("What differs", ["Setting", ...LETTERS], differences.map(cells), {
            class: "scroll even",
          })
        : aside("The inputs and settings are the same."),
    ),
    table_names.length > 0 &&
      h("section", { class: "card" }, field("Table", choice), status.element, shown),
  ];
}

const findingCard = (job, index) =>
  h(
    "section",
    { class: "card" },
    h(
      "h2",
      { class: "name" },
      h("span", { class: "badge" }, LETTERS[index]),
      jobLink(job),
      simulatedMark(job),
    ),
    origin(job),
    h("p", { class: "found" }, job.finding ? prose(job.finding) : stateBadge(job)),
  );

function cellText(value) {
  if (typeof value !== "number") return asText(value) || "–";
  const isTiny = value !== 0 && Math.abs(value) < 0.001;
  const text = isTiny ? value.toExponential(1) : value.toLocaleString("en", NUMBERS);
  return text.replaceAll("-", "−");
}

/** The two tables. Where rows have the same names in both, the cells that differ are marked. */
function tablesView(tables) {
  const isText = (column) =>
    tables.every((one) => one?.rows.some((row) => typeof row[column] === "string"));
  const keyOf = (row, columns) => JSON.stringify(columns.map((column) => row[column]));
  const isKey = (columns) =>
    tables.every(
      ({ rows }) => new Set(rows.map((row) => keyOf(row, columns))).size === rows.length,
    );
  const names = tables[0]?.columns.filter(isText) ?? [];
  const key = names.map((_, index) => names.slice(0, index + 1)).find(isKey);

  function side(own, index) {
    if (!own) return h("div", null, aside(`${LETTERS[index]} has no such table.`));
    const others = new Map(key && tables[1 - index].rows.map((row) => [keyOf(row, key), row]));
    const cells = (row) => {
      const twin = key && others.get(keyOf(row, key));
      return own.columns.map((column) => {
        const text = cellText(row[column]);
        return twin && cellText(twin[column]) !== text ? h("mark", null, text) : text;
      });
    };
    const part =
      own.row_count > own.rows.length
        ? `, the first ${own.rows.length} of ${own.row_count.toLocaleString("en")} rows`
        : "";
    const title = `${LETTERS[index]}: ${words(own.name)}${part}`;
    const headings = own.columns.map((name) => name.replaceAll("_", " "));
    return h(
      "div",
      null,
      h("h3", null, title),
      table(title, headings, own.rows.map(cells), { class: "scroll preview" }),
    );
  }

  const pair = h("div", { class: "pair" }, tables.map(side));
  const boxes = [...pair.querySelectorAll(".scroll")];
  // They scroll together, so that the same columns and rows are in view.
  for (const [index, box] of boxes.entries()) {
    const follow = () =>
      box.matches(":hover, :focus") && boxes[1 - index]?.scrollTo(box.scrollLeft, box.scrollTop);
    box.addEventListener("scroll", follow);
  }
  return [pair, pair.querySelector("mark") && aside("Marked cells differ between the two.")];
}
