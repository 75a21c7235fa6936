// A finished job's report, and its downloads.

import { download, json, request } from "./api.js";
import { pairs } from "./controls.js";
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
  const figures = panel("Figures, one by one");
  figures.addEventListener("toggle", () => figures.append(figureList(job, saving, signal)), {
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
    panel("Tables to download", tableLinks(result, saving)),
    figures,
    result.models.length > 0 && modelList(result, saving(`${job.links.result}.zip?report=false`)),
    rerun,
    report.paper,
  ];
}

/** The finding at once, and the report in its place when that has been drawn. */
function reportFrame(job, { finding, warnings, provenance }, signal) {
  // No script runs in the frame. It shares our origin only so that it can be measured and printed.
  const frame = h("iframe", { title: "Report", sandbox: "allow-same-origin allow-modals" });
  const print = button("Print", () => frame.contentWindow.print(), { disabled: true });
  const status = statusLine();
  const { notes = [] } = provenance;
  const listed = (title, texts) =>
    texts.length > 0 && [
      h("h3", null, title),
      h(
        "ul",
        { "aria-label": title },
        texts.map((text) => h("li", null, prose(text))),
      ),
    ];
  const early = h(
    "div",
    { class: "early" },
    h("p", { class: "finding" }, prose(finding)),
    listed(
      "Warnings",
      warnings.filter((text) => !notes.includes(text)),
    ),
    status.element,
    listed("Notes", notes),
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

/** The report's figures, or those of any one of its domains, concepts or studies. */
function figureList(job, saving, signal) {
  const [choice, list, status] = [h("div"), h("div"), statusLine()];
  let drawing;
  const load = status.guard(async () => {
    drawing?.abort();
    drawing = new AbortController();
    const options = { signal: AbortSignal.any([signal, drawing.signal]), onWait: status.busy };
    const only = choice.querySelector("select")?.value;
    const query = new URLSearchParams(only ? { only } : {});
    status.busy("Drawing the figures…");
    fill(list);
    const { figures, parts } = await json(`${job.links.self}/figures?${query}`, options);
    if (parts.length > 1 && !choice.firstChild) {
      const menu = select([["", "As in the report"], ...pairs(parts)], "", { onchange: load });
      fill(choice, field("Figures of", menu));
    }
    for (const { name, caption, links } of figures) {
      status.busy("Drawing the figures…");
      const drawn = await (await request(links.svg, options)).text();
      const image = h("img", { src: `data:image/svg+xml,${encodeURIComponent(drawn)}`, alt: name });
      const about = h("figcaption", null, aside(prose(caption)), linkButtons(name, links, saving));
      list.append(h("figure", null, image, about));
    }
    status.clear();
  });
  load();
  return h("div", null, choice, list, status.element);
}

function modelList({ models }, saveAll) {
  const cells = ({ name, family, id }) => [name, family, h("code", null, id)];
  return panel(
    "Fitted models",
    aside(
      prose("An id predicts through the API, and a file through `doxa predict`. "),
      linkButton("Download their files (zip)", saveAll),
    ),
    table("Fitted models", ["Model", "Family", "Id"], models.map(cells)),
  );
}
