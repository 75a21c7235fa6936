// The files of one table, which are added and removed one by one.

import { aside, counted, fill, h, linkButton, save } from "./dom.js";

const NOT_DATA = /(^|\/)(readme|\.|~\$|__MACOSX)/i;
const NAMED = 3;

/** The files that were dropped, with those in folders, each named by its path within its folder. */
export async function droppedFiles({ items }) {
  // The items are gone after the first await.
  const dropped = [...items].map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  const isOne = dropped.length === 1;
  const found = dropped.map(([entry, file]) =>
    entry?.isDirectory ? filesIn(entry, isOne ? "" : `${entry.name}/`) : (file ?? []),
  );
  return (await Promise.all(found)).flat();
}

async function filesIn(folder, path) {
  const [reader, files] = [folder.createReader(), []];
  const nextEntries = () => new Promise(reader.readEntries.bind(reader));
  for (let entries; (entries = await nextEntries()).length;) {
    for (const entry of entries) {
      const name = path + entry.name;
      if (entry.isDirectory) files.push(...(await filesIn(entry, `${name}/`)));
      else files.push(new File([await new Promise(entry.file.bind(entry))], name));
    }
  }
  return files.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
}

/** `onChange` is told of each change. An example's files take no others, which go to `divert`. */
export function fileList(table, dataSuffix, first, divert, onChange) {
  const picker = h("input", { type: "file", multiple: true, hidden: true, name: table.name });
  const zone = h("div", { class: "drop", "data-table": table.name });
  let [files, replaced, passedOver] = [first, null, []];

  function pick(toReplace) {
    replaced = toReplace;
    picker.click();
  }

  function set(later, notData = []) {
    const hadFocus = zone.contains(document.activeElement);
    [files, passedOver] = [later, notData];
    show();
    if (hadFocus) zone.querySelector("button").focus();
    onChange();
  }

  /** A file takes the place of an earlier one of its name, since it is often that one mended. */
  function add(given, gone) {
    if (!given.length) return;
    if (divert) return divert(table.name, given);
    // A folder of data also holds logs and readmes.
    const data = given.filter(
      ({ name }) => !NOT_DATA.test(name) && (dataSuffix.test(name) || /\.zip$/i.test(name)),
    );
    const added = new Set(data.length ? data : given);
    const names = new Set([...added].map(({ name }) => name));
    const kept = files.filter((file) => file !== gone && !names.has(file.name));
    set(
      [...kept, ...added],
      given.filter((file) => !added.has(file)),
    );
  }

  function passedOverNote() {
    const names = passedOver.slice(0, NAMED).map(({ name }) => name);
    const more = passedOver.length > NAMED ? ` and ${passedOver.length - NAMED} more` : "";
    const anyway = linkButton("Add them too", () => set([...files, ...passedOver]));
    return aside(`Left out, as not data files: ${names.join(", ")}${more}. `, anyway);
  }

  const line = (file) =>
    h(
      "li",
      null,
      h("strong", null, file.name),
      divert && linkButton("Save a copy", () => save(file, file.name)),
      h(
        "span",
        { "data-table": table.name, "data-file": file.name },
        linkButton("Replace", () => pick(file), `Replace ${file.name}`),
      ),
      linkButton(
        "Remove",
        () => set(files.filter((other) => other !== file)),
        `Remove ${file.name}`,
      ),
    );

  function show() {
    zone.classList.toggle("filled", files.length > 0);
    if (!files.length) {
      const choose = linkButton("choose one", () => pick(), `Choose one for ${table.name}`);
      const formats =
        "CSV, Excel, SPSS, Stata, R, Parquet or JSON; or many files, a folder or a zip.";
      return fill(zone, h("p", null, "Drop a file here, or ", choose), aside(formats));
    }
    const several = files.length > 1 && [
      linkButton("Remove all", () => set([]), `Remove all files of ${table.name}`),
      h("span", { class: "about" }, `${counted(files.length, "file")}, read together`),
    ];
    const more = linkButton("Add files", () => pick(), `Add files to ${table.name}`);
    fill(
      zone,
      h("ul", null, files.map(line)),
      !divert && h("div", { class: "row" }, more, several),
      passedOver.length > 0 && passedOverNote(),
    );
  }

  picker.addEventListener("change", () => {
    const [added, gone] = [[...picker.files], replaced];
    [picker.value, replaced] = ["", null];
    add(added, gone);
  });
  picker.addEventListener("cancel", () => (replaced = null));
  show();
  return { element: [picker, zone], files: () => files, add };
}
