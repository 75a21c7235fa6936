// One analysis's form, derived from its declaration, with a preview of how its tables are read.

import { formOf, json } from "./api.js";
import { distinct, h } from "./dom.js";
import { jobForm } from "./job-form.js";
import { answerMenu, question, worthAsking } from "./questions.js";
import { isForOneTable } from "./reading.js";
import { settings } from "./settings.js";
import { tableInput } from "./table-input.js";

/**
 * `start` has what the form begins with: a `name`, `params`, and by table the `files` and reading
 * `options`. An example has a `divert` that takes the user's own files.
 */
export function draft(analysis, start = {}, divert) {
  const declared = analysis.tables.toSorted((a, b) => b.required - a.required);
  const inputs = declared.map((table) => {
    const [files, options] = [start.files?.[table.name] ?? [], start.options?.[table.name] ?? {}];
    return tableInput(analysis, table, { files, options }, divert);
  });
  const parameters = analysis.parameters.filter(
    (one) => !isForOneTable(one) && one.name !== "as_read",
  );
  const chosen = settings(parameters, start.params);
  const reminders = h("div");
  const given = () => inputs.filter((input) => input.files().length);
  const path = `/v1/analyses/${analysis.kind}`;
  let [isWaiting, isStale, previewed] = [false, false, null];

  function params() {
    const values = chosen.values();
    for (const input of given()) {
      for (const [option, value] of Object.entries(input.options()))
        (values[option] ??= {})[input.name] = value;
    }
    return values;
  }
  const files = () => Object.fromEntries(given().map((input) => [input.name, input.files()]));

  function body() {
    for (const part of [...given(), chosen]) part.check();
    return formOf(params(), files());
  }

  /** The tables' previews. A malformed parameter is left out, and shown if it is a table's own. */
  async function previews(values) {
    const onWait = (text) => given().forEach((input) => input.status.busy(text));
    try {
      return (
        await json(`${path}/preview`, { method: "POST", body: formOf(values, files()), onWait })
      ).tables;
    } catch (error) {
      const { [error.facts?.parameter]: malformed, ...others } = values;
      if (malformed === undefined) throw error;
      const tables = await previews(others);
      if (!parameters.some(({ name }) => name === error.facts.parameter))
        for (const name of Object.keys(malformed)) tables[name].faults.unshift(error.facts);
      return tables;
    }
  }

  function answer(input, changes) {
    for (const [name, value] of Object.entries(changes)) {
      // Each column may have a true value of its own.
      if (name === "true_values") chosen.set(name, distinct(chosen.values()[name] ?? [], value));
      else if (parameters.some((parameter) => parameter.name === name)) chosen.set(name, value);
      else input.set(name, value);
    }
    element.dispatchEvent(new Event("change"));
  }

  /** A refusal as the reader asked it, or with answers for a value that the analysis refused. */
  function aboutTables(fault) {
    const input = given().find(({ name }) => name === fault.table);
    const asked = input?.faults().find(({ detail }) => detail === fault.detail);
    if (asked || !input || fault.value == null) return asked;
    if (![undefined, "recode", "missing_values"].includes(fault.parameter)) return null;
    const told = input.withContext({ values: [String(fault.value)], ...fault });
    return { menu: answerMenu(told, (changes) => answer(input, changes)) };
  }

  function show(tables) {
    for (const input of given()) input.show(tables[input.name]);
    chosen.offer(Object.fromEntries(given().map((input) => [input.name, input.seen()])));
    for (const input of given()) {
      const asked = (fault) =>
        question(fault, analysis.parameters, element, (changes) => answer(input, changes));
      input.ask(worthAsking(tables[input.name].faults), asked);
    }
    reminders.replaceChildren(...given().flatMap((input) => input.reminder() ?? []));
  }

  /** One request at a time, since the server would finish each that was aborted. */
  async function refresh() {
    const state = JSON.stringify([params(), inputs.map((input) => input.version())]);
    if (state === previewed) return;
    previewed = state;
    isStale = isWaiting;
    if (isWaiting) return;
    isWaiting = true;
    do {
      isStale = false;
      for (const input of given()) input.status.busy("Reading…");
      try {
        const tables = given().length ? await previews(params()) : {};
        if (!isStale) show(tables);
      } catch (error) {
        const blamed = given().find(({ name }) => name === error.facts?.table) ?? given()[0];
        for (const input of given()) input.status.clear();
        blamed?.status.fail(error, !error.facts?.changed && (() => ((previewed = null), refresh())));
      }
    } while (isStale);
    isWaiting = false;
    refresh(); // A layout that the reader found can bring more of the user's choices into use.
  }

  const element = jobForm(
    {
      analysis,
      path: `${path}/jobs`,
      body,
      action: "Run the analysis",
      usualName: "After its files",
      givenName: start.name,
      aboutTables,
    },
    inputs.map((input) => input.element),
    h(
      "section",
      { class: "card", "aria-label": "Settings" },
      h("header", null, h("h2", null, "Settings")),
      chosen.element,
    ),
    reminders,
  );
  element.addEventListener("change", refresh);
  refresh();
  return {
    element,
    files,
    add: (table, files) => inputs.find(({ name }) => name === table).add(files),
    /** With `files`, what another form would `start` from to be this one. */
    choices: () => ({
      name: element.querySelector("[data-parameter=name]").value,
      params: chosen.values(),
      options: Object.fromEntries(inputs.map((input) => [input.name, input.options()])),
    }),
  };
}
