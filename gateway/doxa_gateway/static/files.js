// The files of one table, which are added and removed one by one.

import { aside, counted, fill, h, linkButton, save } from "./dom.js";

/** `onChange` is told of each change. An `example`'s files are simulated, and take no others. */
export function fileList(table, example, onChange) {
  const picker = h("input", { type: "file", multiple: true, hidden: true, name: table.name });
  const zone = h("div", { class: "drop", "data-table": table.name });
  let [files, replaced] = [example?.files[table.name] ?? [], null];

  function pick(toReplace) {
    replaced = toReplace;
    picker.click();
  }

  function set(later) {
    const hadFocus = zone.contains(document.activeElement);
    files = later;
    show();
    if (hadFocus) zone.querySelector("button").focus();
    onChange();
  }

  /** A file takes the place of an earlier one of its name, since it is often that one mended. */
  function add(added, gone) {
    if (!added.length) return;
    if (example) return example.divert(table.name, added);
    const names = new Set(added.map(({ name }) => name));
    set([...files.filter((file) => file !== gone && !names.has(file.name)), ...added]);
  }

  const line = (file) =>
    h(
      "li",
      null,
      h("strong", null, file.name),
      example && linkButton("Save a copy", () => save(file, file.name)),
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
        "CSV, Excel, SPSS, Stata, R, Parquet or JSON; or many files or a zip, one for each person.";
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
      !example && h("div", { class: "row" }, more, several),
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
