// The page of one analysis. Its form lasts for as long as the tab, and the example has its own.

import { json, request } from "./api.js";
import { button, confirmed, fill, h, linkButton, prose, statusLine } from "./dom.js";
import { draft } from "./draft.js";
import { forgetForm, forgetForms, keep, keptForm } from "./kept.js";

const pages = new Map();

export function forgetDrafts() {
  pages.clear();
  forgetForms();
}

export async function newJobView({ analysisOf }, kind) {
  const analysis = analysisOf(kind);
  if (!analysis) throw new Error(`There is no analysis called ${kind}.`);
  if (!pages.has(kind)) pages.set(kind, analysisPage(analysis, await keptForm(kind)));
  return pages.get(kind);
}

function analysisPage(analysis, kept) {
  const [shown, status] = [h("div"), statusLine()];
  let own;

  function startOwn(start) {
    own = draft(analysis, start);
    keep(analysis.kind, own);
    showOwn();
  }

  function showOwn() {
    fill(shown, own.element);
    status.clear();
    [tryIt.hidden, clear.hidden, back.hidden] = [false, false, true];
  }

  /** Simulated tables, and settings such as the example's space, must not slip into a real analysis. */
  function divert(table, files) {
    showOwn();
    own.add(table, files);
    status.say("The example was put away, and your file is in your own form.");
  }

  async function showExample() {
    status.busy("Simulating an example…");
    const { tables, params } = await json(`/v1/analyses/${analysis.kind}/example`);
    const files = {};
    for (const { name, link } of tables)
      files[name] = [new File([await (await request(link)).blob()], `simulated-${name}.csv`)];
    fill(shown, draft(analysis, { files, params }, divert).element);
    [tryIt.hidden, clear.hidden, back.hidden] = [true, true, false];
    back.focus();
    status.say(
      "These data are simulated, and the settings below are the example's. Your own form is kept.",
    );
  }

  async function startAgain() {
    const detail = h("p", null, "Its files, matches and settings go. Your jobs stay.");
    if (!(await confirmed("Clear this form?", detail, ["Keep it", "Clear"]))) return;
    await forgetForm(analysis.kind);
    startOwn();
  }

  const tryIt = button("Try the example", status.guard(showExample));
  const back = button("Back to my data", () => (showOwn(), tryIt.focus()));
  const clear = linkButton("Clear the form", startAgain);
  startOwn(kept);
  if (kept.files)
    status.say("Your files were kept as you chose them. Replace any that you have edited since.");
  return [
    h("h1", null, analysis.title),
    h("p", { class: "lead" }, prose(analysis.description)),
    h("div", { class: "actions" }, tryIt, back, clear, status.element),
    shown,
  ];
}
