// Choosing the view that the address names.

import { json, token } from "./api.js";
import { compareView } from "./compare.js";
import { fill, h, prose, statusLine } from "./dom.js";
import { jobView } from "./job.js";
import { jobsView } from "./jobs.js";
import { removeOldFiles } from "./kept.js";
import { forgetDrafts, newJobView } from "./new-job.js";
import { askOtherTabs, signInView, signOutEverywhere, takeLinkedToken } from "./sign-in.js";

const main = document.querySelector("main");
const signOut = document.querySelector("#sign-out");
const ROUTES = [
  [/^#\/new\/(\w+)$/, newJobView],
  [/^#\/jobs\/([\w-]+)$/, jobView],
  [/^#\/jobs\/(\w+)\/compare\/(\w+)$/, compareView],
  [/^#\/jobs(?:\?(.*))?$/, jobsView],
  [/^/, homeView],
];
let analyses;
let visit = new AbortController();

async function navigate(complaint) {
  visit.abort();
  visit = new AbortController();
  const { signal } = visit;
  complaint = takeLinkedToken() ?? complaint;
  signOut.hidden = !token.get();
  if (!token.get()) return show(signInView(complaint));
  const status = statusLine();
  fill(main, status.element);
  try {
    analyses ??= await catalogue({ signal, onWait: status.busy });
    const analysisOf = (kind) => analyses.find((analysis) => analysis.kind === kind);
    const [pattern, view] = ROUTES.find(([pattern]) => pattern.test(location.hash));
    const [, ...parts] = location.hash.match(pattern);
    const content = await view({ analyses, analysisOf, signal }, ...parts);
    if (!signal.aborted) show(content);
  } catch (error) {
    if (signal.aborted) return;
    if (error.facts?.status === 404) status.say("There is no such job. It may have been deleted.");
    else status.fail(error, () => navigate());
    show([h("h1", null, "This page cannot be shown"), status.element]);
  }
}

async function catalogue(options) {
  const { analyses, data_suffix } = await json("/v1/analyses", options);
  return analyses.map((analysis) => ({ ...analysis, dataSuffix: new RegExp(data_suffix, "i") }));
}

function show(content) {
  const heading = fill(main, content).querySelector("h1");
  document.title = `${heading.textContent} · doxa`;
  heading.tabIndex = -1;
  (main.querySelector(".sign-in input") ?? heading).focus({ preventScroll: true });
  scrollTo(0, main.querySelector("[data-scroll]")?.dataset.scroll ?? 0);
  const section = location.hash.startsWith("#/jobs") ? "#/jobs" : "#/";
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.getAttribute("href") === section ? "page" : null;
  }
}

function homeView({ analyses }) {
  const card = ({ kind, title, description }) =>
    h(
      "a",
      { class: "card", href: `#/new/${kind}` },
      h("h2", null, title),
      h("p", null, prose(description)),
      h("code", null, kind),
    );
  return [
    h("h1", null, "What would you like to find out?"),
    h(
      "p",
      { class: "lead" },
      "Choose an analysis, then drop in your data as it is, or try a simulated example.",
    ),
    h("div", { class: "cards" }, analyses.map(card)),
  ];
}

function leave(complaint) {
  token.forget();
  analyses = null;
  navigate(complaint);
}

history.scrollRestoration = "manual";
removeOldFiles();
signOut.addEventListener("click", signOutEverywhere);
addEventListener("signed-out", () => {
  forgetDrafts();
  leave();
});
addEventListener("token-refused", () => leave("That token is unknown, or has been revoked."));
addEventListener("hashchange", () => navigate());
// A file dropped beside its target would replace the page, and the form with it.
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());
if (!token.get() && !location.hash.startsWith("#token=")) await askOtherTabs();
addEventListener("signed-in", () => navigate());
navigate();
