// One job: its name and progress, then its result, and a form to run it again.

import { formOf, json, pause, Problem, request } from "./api.js";
import {
  aside,
  button,
  failure,
  fill,
  h,
  linkButton,
  panel,
  prose,
  row,
  statusLine,
  textBox,
  words,
} from "./dom.js";
import { deleteJobs, fileNames, hasEnded, simulatedMark, stateBadge, timeOf } from "./job-facts.js";
import { jobForm } from "./job-form.js";
import { lastVisit } from "./jobs.js";
import { resultView } from "./result.js";
import { settings } from "./settings.js";

export async function jobView({ analysisOf, signal }, id) {
  let job = await json(`/v1/jobs/${id}`, { signal });
  const [state, body] = [h("span", { role: "status" }), h("div")];
  const status = statusLine({ floats: true });
  const analysis = analysisOf(job.kind);
  const remove = linkButton(
    "Delete",
    status.guard(async () => (await deleteJobs([job])) && location.replace(lastVisit.hash)),
  );
  const cancel = status.guard(() => request(job.links.cancel, { method: "POST" }));
  const title = jobTitle(job, status);

  async function follow() {
    const [bar, share] = [h("progress", { "aria-label": "Progress", max: 1 }), h("span")];
    const note = aside("You can leave this page. The job carries on, and is listed under Jobs.");
    if (!hasEnded(job))
      fill(body, h("div", { class: "card" }, row(bar, share, button("Cancel", cancel)), note));
    while (!hasEnded(job)) {
      if (state.textContent !== words(job.state)) fill(state, stateBadge(job));
      bar.value = job.progress;
      fill(share, `${Math.floor(100 * job.progress)}%`);
      job = await polled(job, status, signal);
    }
    fill(state, stateBadge(job));
    const rerun = analysis && rerunPanel(job, analysis, signal);
    if (job.state === "succeeded") return fill(body, await resultView(job, rerun, status, signal));
    const why = job.error
      ? failure(prose(job.error.detail))
      : h("p", null, "The job was canceled.");
    fill(body, why, rerun);
    // A job that is being deleted is canceled first.
    await pause(1, signal);
    await request(job.links.self, { signal });
  }

  function showDeleted(error) {
    if (error.facts?.status !== 404 || job.state === "succeeded") throw error;
    fill(state, stateBadge({ state: "deleted" }));
    fill(body, h("p", { class: "card" }, "This job has been deleted, here or elsewhere."));
    remove.hidden = title.querySelector("button").hidden = true;
  }

  status.guard(() => follow().catch(showDeleted))();
  return [
    title,
    aside([analysis?.title, fileNames(job)].filter(Boolean).join(" · ")),
    job.rerun_of && (await earlierJob(job, signal)),
    h(
      "div",
      { class: "row facts" },
      state,
      simulatedMark(job),
      timeOf(job),
      h("code", null, job.id),
      remove,
    ),
    body,
    status.element,
  ];
}

/** The job's name, which the user can change in place. */
function jobTitle(job, status) {
  const [heading, input] = [
    h("h1", null, job.name),
    textBox("", { maxlength: 200, required: true }),
  ];
  input.ariaLabel = "Name";
  const rename = linkButton("Rename", () => edit(true));
  const keep = status.guard(async () => {
    const body = formOf({ name: input.value });
    job.name = (await json(job.links.self, { method: "PATCH", body })).name;
    document.title = `${(heading.textContent = job.name)} · doxa`;
    edit(false);
  });
  const form = h(
    "form",
    {
      class: "row",
      hidden: true,
      onsubmit: (event) => (event.preventDefault(), keep()),
      onkeydown: ({ key }) => key === "Escape" && edit(false),
    },
    input,
    h("button", { class: "primary" }, "Save"),
    linkButton("Cancel", () => edit(false), "Keep the name"),
  );
  function edit(isEditing) {
    [form.hidden, heading.hidden, rename.hidden] = [!isEditing, isEditing, isEditing];
    input.value = heading.textContent;
    (isEditing ? input : rename).focus();
    input.select();
  }
  return h("div", { class: "title" }, heading, rename, form);
}

async function earlierJob({ id, rerun_of, links }, signal) {
  try {
    const { name } = await json(links.rerun_of, { signal });
    const compare = h("a", { href: `#/jobs/${rerun_of}/compare/${id}` }, "Compare the two");
    return aside("A rerun of ", h("a", { href: `#/jobs/${rerun_of}` }, name), " · ", compare);
  } catch (error) {
    if (error.facts?.status !== 404) throw error;
    return aside("A rerun of a job that has been deleted.");
  }
}

/** The job a moment later. A server that is restarting is waited for. */
async function polled(job, status, signal) {
  try {
    const options = { signal, headers: { Prefer: "wait=1" }, onWait: status.busy };
    // A busy server answers at once, so the pause keeps this from spinning.
    const [later] = await Promise.all([json(job.links.self, options), pause(0.2, signal)]);
    if (status.element.querySelector(".busy")) status.clear();
    return Object.assign(job, later);
  } catch (error) {
    if (!(error instanceof Problem) || ![0, 502, 504].includes(error.facts.status)) throw error;
    status.busy("The server is not answering. This page will keep trying.");
    await pause(2, signal);
    return job;
  }
}

function rerunPanel(job, analysis, signal) {
  const [content, status] = [h("div"), statusLine()];
  const element = panel("Change the settings and run again", status.element, content);
  const load = status.guard(async () => {
    const { tables } = await json(`${job.links.self}/inputs`, { signal, onWait: status.busy });
    const parameters = analysis.parameters.filter(({ group }) => group !== "reading");
    const chosen = settings(parameters, job.params);
    for (const { name, columns } of analysis.tables)
      if (tables[name]) tables[name].taken = columns.map((column) => column.name);
    chosen.offer(tables);
    const stored = aside(
      "A job stores only the columns that it used. To use others, or to read the files in another way, ",
      h("a", { href: `#/new/${job.kind}` }, "go to the form"),
      ".",
    );
    const body = () => formOf(chosen.check().changes());
    status.clear();
    fill(
      content,
      jobForm(
        { analysis, path: job.links.rerun, body, action: "Run again", usualName: "After this job" },
        stored,
        chosen.element,
      ),
    );
  });
  element.addEventListener("toggle", load, { once: true });
  element.open = job.state === "failed";
  return element;
}
