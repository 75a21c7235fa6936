// A finished job's report, and its downloads.

import { download, json, request } from "./api.js";
import {
  aside,
  button,
  field,
  fill,
  h,
  linkButton,
  panel,
  prose,
  row,
  select,
  statusLine,
  table,
  words,
} from "./dom.js";

export async function resultView(job, rerun, status, signal) {
  const options = { signal, onWait: status.busy };
  const result = await json(job.links.result, options);
  const saving = (link) =>
    status.guard(async () => {
      status.busy("Preparing the download…");
      await download(link, options);
      status.clear();
    });
  const report = reportFrame(job, result, signal);
  const files = panel("Download tables and figures", tableLinks(result, saving));
  files.addEventListener("toggle", () => files.append(figureLinks(job, saving, signal)), {
    once: true,
  });
  return [
    h(
      "div",
      { class: "actions" },
      button("Download the report", saving(job.links.report), { class: "primary" }),
      button("Download for Word", saving(`${job.links.report}.docx`)),
      button("Download everything (zip)", saving(job.links.bundle)),
      report.print,
    ),
    files,
    result.models.length > 0 && modelList(result),
    rerun,
    report.paper,
  ];
}

/** The finding at once, and the report in its place when that has been drawn. */
function reportFrame(job, { finding }, signal) {
  // No script runs in the frame. It shares our origin only so that it can be measured and printed.
  const frame = h("iframe", { title: "Report", sandbox: "allow-same-origin allow-modals" });
  const print = button("Print", () => frame.contentWindow.print(), { disabled: true });
  const status = statusLine();
  const early = h(
    "div",
    { class: "early" },
    h("p", { class: "finding" }, prose(finding)),
    status.element,
  );
  const paper = h("div", { class: "card paper" }, early);
  frame.addEventListener("load", () => {
    const page = frame.contentDocument.body;
    new ResizeObserver(() => (frame.style.height = `${page.offsetHeight + 2}px`)).observe(page);
    print.disabled = false;
  });
  status.guard(async () => {
    status.busy("Drawing the figures…");
    frame.srcdoc = await (await request(job.links.report, { signal, onWait: status.busy })).text();
    fill(paper, frame);
  })();
  return { paper, print };
}

const linkButtons = (name, links, saving) =>
  row(
    Object.entries(links).map(([suffix, link]) =>
      linkButton(suffix.toUpperCase(), saving(link), `${name} as ${suffix.toUpperCase()}`),
    ),
  );

function tableLinks({ tables }, saving) {
  const cells = ({ name, rows, link }) => {
    const links = Object.fromEntries(
      ["csv", "json", "parquet"].map((suffix) => [suffix, link.replace(/csv$/, suffix)]),
    );
    return [words(name), rows.toLocaleString("en"), linkButtons(name, links, saving)];
  };
  return table("Tables", ["Table", "Rows", "Download"], tables.map(cells));
}

/** The report's figures, or those of one of its domains, concepts or studies. */
function figureLinks(job, saving, signal) {
  const [choice, list, status] = [h("div"), h("div"), statusLine()];
  const cells = ({ name, caption, links }, index) => [
    `${index + 1}`,
    [prose(caption), linkButtons(name, links, saving)],
  ];
  const load = status.guard(async () => {
    const only = choice.querySelector("select")?.value ?? "";
    const query = new URLSearchParams(only ? { only } : {});
    status.busy("Listing the figures…");
    fill(list);
    const { figures, parts } = await json(`${job.links.self}/figures?${query}`, { signal });
    if (only !== (choice.querySelector("select")?.value ?? "")) return;
    if (parts.length > 1 && !choice.firstChild) {
      const options = [["", "As in the report"], ...parts.map((part) => [part, part])];
      fill(choice, field("Figures of", select(options, "", { onchange: load })));
    }
    status.clear();
    fill(list, table("Figures", ["Figure", "Caption"], figures.map(cells)));
  });
  load();
  return h("div", { class: "figures" }, choice, status.element, list);
}

function modelList({ models }) {
  const cells = ({ name, family, id }) => [name, family, h("code", null, id)];
  return panel(
    "Fitted models",
    aside("Give an id to an analysis that takes a model, or use it to predict through the API."),
    table("Fitted models", ["Model", "Family", "Id"], models.map(cells)),
  );
}
