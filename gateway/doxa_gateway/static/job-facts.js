// What the list, a job's page and a comparison all say of jobs.

import { request } from "./api.js";
import { aside, confirmed, counted, distinct, h, words } from "./dom.js";

const NAMED_FILES = 3;

export const hasEnded = ({ state }) => !["queued", "running"].includes(state);
export const stateBadge = ({ state }) => h("span", { class: `badge ${state}` }, words(state));
export const jobLink = ({ id, name }) => h("a", { href: `#/jobs/${id}` }, name);

export const simulatedMark = ({ simulated }) =>
  simulated && h("span", { class: "mark" }, "Simulated data");

export const timeOf = ({ created }) =>
  h(
    "time",
    { datetime: created },
    new Date(created).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" }),
  );

export function fileNames({ files }) {
  const named = (list) =>
    list.length > NAMED_FILES ? [`${list[0]}, ${list[1]} … ${list.at(-1)}`] : list;
  return distinct(...Object.values(files).map(named)).join(", ");
}

/** The job's analysis, files and time. */
export const origin = (job) =>
  aside(`${[job.kind, fileNames(job)].filter(Boolean).join(" · ")} · `, timeOf(job));

/** Resolves to whether the user agreed to delete these jobs, once they are deleted. */
export async function deleteJobs(jobs, onDeleted = () => {}) {
  const isOne = jobs.length === 1;
  const detail = [
    h(
      "ul",
      { class: "doomed", tabindex: 0 },
      jobs.map((job) => h("li", null, job.name, origin(job))),
    ),
    h("p", null, "The data, results and fitted models are removed from the server for good."),
  ];
  const question = `Delete ${isOne ? "this job" : counted(jobs.length, "job")}?`;
  if (!(await confirmed(question, detail, [isOne ? "Keep it" : "Keep them", "Delete"])))
    return false;
  for (const [index, job] of jobs.entries()) {
    await request(job.links.self, { method: "DELETE" }).catch((error) => {
      if (error.facts?.status !== 404) throw error;
    });
    onDeleted(job, index + 1);
  }
  return true;
}
