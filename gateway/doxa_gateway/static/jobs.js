// The list of jobs: searching it, and comparing or deleting those that are selected.

import { json } from "./api.js";
import {
  aside,
  asText,
  button,
  counted,
  fill,
  h,
  isSame,
  linkButton,
  prose,
  select,
  statusLine,
  words,
} from "./dom.js";
import { deleteJobs, hasEnded, jobLink, origin, simulatedMark, stateBadge } from "./job-facts.js";
import { labelOf } from "./refusals.js";

const STATES = ["queued", "running", "succeeded", "failed", "canceled"];
const [PAGE, LONGEST_PAGE] = [50, 1000];
const [REFRESH_MS, TYPING_MS] = [3000, 200];

/** Where the user left the list, for when they come back. */
export const lastVisit = { hash: "#/jobs", shown: PAGE, scroll: 0 };

export async function jobsView({ analyses, analysisOf, signal }, query) {
  const isBack = lastVisit.hash === location.hash;
  const filters = filterControls(analyses, new URLSearchParams(query), () => {
    shown = PAGE;
    selected.clear();
    load();
  });
  const list = h("ul", { class: "jobs", tabindex: -1, "data-scroll": isBack && lastVisit.scroll });
  const [count, empty] = [h("span", { class: "about", role: "status" }), h("p", { class: "card" })];
  const [status, selected, rows] = [statusLine({ floats: true }), new Set(), new Map()];
  let [jobs, total, shown] = [[], 0, isBack ? lastVisit.shown : PAGE];
  let loading, timer;

  const load = status.guard(async () => {
    loading?.abort();
    clearTimeout(timer);
    loading = new AbortController();
    const options = { signal: AbortSignal.any([signal, loading.signal]), onWait: status.busy };
    lastVisit.hash = `#/jobs?${filters.query()}`.replace(/\?$/, "");
    if (!signal.aborted) history.replaceState(null, "", lastVisit.hash);
    ({ jobs, total } = await newest(filters.query(), shown, options));
    status.clear();
    draw();
    if (!jobs.every(hasEnded)) timer = setTimeout(load, REFRESH_MS);
  });

  async function remove(doomed) {
    const onDeleted = (job, done) => {
      selected.delete(job.id);
      status.busy(`Deleted ${done} of ${doomed.length}…`);
    };
    if (!(await deleteJobs(doomed, onDeleted))) return;
    await load();
    list.focus({ preventScroll: true });
  }

  const chosen = () => jobs.filter(({ id }) => selected.has(id));
  function choose(some, isChosen) {
    for (const { id } of some) selected[isChosen ? "add" : "delete"](id);
    showSelection();
  }
  const all = h("input", {
    type: "checkbox",
    "aria-label": "Select all that are shown",
    onchange: () => choose(jobs, all.checked),
  });
  const compare = button("Compare", () => {
    const [newer, older] = chosen();
    location.hash = `#/jobs/${older.id}/compare/${newer.id}`;
  });
  compare.title = "Select two jobs";
  const removeChosen = button(
    "Delete selected",
    status.guard(() => remove(chosen())),
  );
  const older = button("Show older jobs", () => ((shown += PAGE), load()), { hidden: true });
  const toolbar = h("div", { class: "toolbar", hidden: true }, all, count, compare, removeChosen);

  function showSelection() {
    const { length } = chosen();
    for (const { id } of jobs)
      rows.get(id).element.querySelector("input").checked = selected.has(id);
    all.checked = length === jobs.length;
    all.indeterminate = length > 0 && !all.checked;
    [compare.disabled, removeChosen.disabled] = [length !== 2, !length];
    const part = length
      ? `${length} selected of `
      : total > jobs.length
        ? `${jobs.length} of `
        : "";
    fill(count, part + counted(total, "job"));
  }

  /** Rows that have not changed stay as they are, so that the keyboard's focus does. */
  function draw() {
    for (const job of jobs) {
      const [earlier, look] = [rows.get(job.id), [job.name, job.state]];
      if (isSame(earlier?.look, look)) continue;
      const element = jobRow(
        job,
        analysisOf(job.kind),
        choose,
        status.guard(() => remove([job])),
      );
      earlier?.element.replaceWith(element);
      rows.set(job.id, { look, element });
    }
    const wanted = jobs.map(({ id }) => rows.get(id).element);
    if (wanted.length !== list.children.length || wanted.some((li, at) => li !== list.children[at]))
      fill(list, wanted);
    const start = [
      "Nothing here yet. ",
      h("a", { href: "#/" }, "Choose an analysis"),
      " to start.",
    ];
    fill(empty, filters.query() ? "No job matches." : start);
    [empty.hidden, toolbar.hidden, older.hidden] = [total > 0, !total, total <= jobs.length];
    showSelection();
  }

  signal.addEventListener("abort", () => {
    clearTimeout(timer);
    Object.assign(lastVisit, { shown, scroll: scrollY });
  });
  // Another tab may have changed the jobs.
  document.addEventListener("visibilitychange", () => document.hidden || load(), { signal });
  empty.hidden = true;
  await load();
  return [h("h1", null, "Jobs"), filters.element, toolbar, list, empty, older, status.element];
}

async function newest(query, count, options) {
  const found = { jobs: [], total: 0 };
  let link = `/v1/jobs?limit=${Math.min(count, LONGEST_PAGE)}&${query}`;
  while (link && found.jobs.length < count) {
    const page = await json(link, options);
    found.jobs.push(...page.jobs);
    [found.total, link] = [page.total, page.links.next];
  }
  return { ...found, jobs: found.jobs.slice(0, count) };
}

function filterControls(analyses, given, onchange) {
  let typing;
  const menu = (name, label, any, options) =>
    select([["", any], ...options], given.get(name), { "aria-label": label, onchange });
  const controls = {
    search: h("input", {
      type: "search",
      value: given.get("search"),
      maxlength: 200,
      placeholder: "Search names, files and findings",
      "aria-label": "Search jobs",
      oninput() {
        clearTimeout(typing);
        typing = setTimeout(() => controls.search.isConnected && onchange(), TYPING_MS);
      },
    }),
    kind: menu(
      "kind",
      "Analysis",
      "Every analysis",
      analyses.map(({ kind, title }) => [kind, title]),
    ),
    state: menu(
      "state",
      "State",
      "Any state",
      STATES.map((state) => [state, words(state)]),
    ),
  };
  const entries = () => Object.entries(controls).map(([name, { value }]) => [name, value.trim()]);
  return {
    element: h("div", { class: "filters" }, Object.values(controls)),
    query: () => new URLSearchParams(entries().filter(([, value]) => value)).toString(),
  };
}

function jobRow(job, analysis, choose, remove) {
  const outcome = job.finding ?? job.error?.detail;
  return h(
    "li",
    null,
    h("input", {
      type: "checkbox",
      "aria-label": `Select ${job.name}`,
      onchange: ({ target }) => choose([job], target.checked),
    }),
    h(
      "div",
      null,
      h("div", { class: "name" }, jobLink(job), simulatedMark(job)),
      origin(job),
      aside(ownSettings(job, analysis)),
      outcome && h("p", { class: "outcome" }, prose(outcome)),
    ),
    h(
      "div",
      { class: "ends" },
      stateBadge(job),
      linkButton("Delete", remove, `Delete ${job.name}`),
    ),
  );
}

/** The settings that are not defaults, which tell similar jobs apart. */
function ownSettings({ params }, analysis) {
  return (analysis?.parameters ?? [])
    .filter(({ name, group }) => group === "own" || ["where", "sweep"].includes(name))
    .filter(({ name, default: usual }) => params[name] != null && !isSame(params[name], usual))
    .map(({ name }) => `${labelOf(name)}: ${asText(params[name]).slice(0, 60)}`)
    .join(" · ");
}
