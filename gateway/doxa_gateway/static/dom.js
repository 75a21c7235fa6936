// Building blocks of the page. Strings only ever become text nodes, never markup.

/** An element. Attributes that are null or false are left out, and `on…` ones are listeners. */
export function h(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false)
      element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(
    ...children.flat(Infinity).filter((child) => child != null && child !== false),
  );
  return element;
}

export const button = (label, onclick, attributes) =>
  h("button", { type: "button", onclick, ...attributes }, label);

/** Text with its `parameter_names` set as code. */
export const prose = (text) =>
  text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", null, part) : part));

export const linkButton = (label, onclick, ariaLabel) =>
  button(label, onclick, { class: "link", "aria-label": ariaLabel });

export const aside = (...text) => h("p", { class: "about" }, text);
export const tag = (text) => h("span", { class: "tag" }, text);
export const failure = (...content) => h("div", { class: "error", role: "alert" }, content);
export const row = (...content) => h("div", { class: "row" }, content);
export const stack = (...content) => h("div", { class: "stack", role: "group" }, content);

/** A card that opens and closes. */
export const panel = (title, ...content) =>
  h("details", { class: "card" }, h("summary", null, h("h2", null, title)), content);

export const words = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");

export const counted = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const distinct = (...lists) => [...new Set(lists.flat())];
export const isSame = (a, b) => JSON.stringify(a) === JSON.stringify(b);

/** A parameter's value as a person would write it. */
export function asText(value) {
  if (value == null) return "";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value !== "object") return String(value);
  const nested = (member) =>
    member?.constructor === Object ? `(${asText(member)})` : asText(member);
  if (Array.isArray(value)) return value.map(nested).join(value.some(Array.isArray) ? "; " : ", ");
  return Object.entries(value)
    .map(([name, member]) => `${name}: ${nested(member)}`)
    .join("; ");
}

let lastId = 0;
const newId = () => `id${++lastId}`;

/** A control with its label and description. `marks` are the data attributes that errors find it by. */
export function field(label, control, { about, isOptional, marks } = {}) {
  const isGroup = !control.matches("input, select, textarea");
  const [labelId, aboutId] = [newId(), newId()];
  control.id = newId();
  if (about) control.setAttribute("aria-describedby", aboutId);
  if (isGroup) control.setAttribute("aria-labelledby", labelId);
  Object.assign(control.dataset, marks);
  return h(
    "div",
    { class: "field" },
    h(
      "div",
      null,
      h(
        isGroup ? "span" : "label",
        { id: labelId, class: "label", for: !isGroup && control.id },
        label,
      ),
      isOptional && tag("optional"),
      about && h("p", { id: aboutId, class: "about" }, prose(about)),
    ),
    control,
  );
}

export const optionsOf = (pairs, chosen) =>
  pairs.map(([value, label]) => h("option", { value, selected: value === chosen }, label));

/** A select of [value, label] pairs. */
export const select = (pairs, chosen, attributes) =>
  h("select", attributes, optionsOf(pairs, chosen));

export const textBox = (value, attributes) =>
  h("input", { type: "text", value, spellcheck: "false", ...attributes });

export function tickBoxes(values, chosen = [], title = String) {
  const box = (value) =>
    h(
      "label",
      null,
      h("input", { type: "checkbox", value, checked: chosen.includes(value) }),
      title(value),
    );
  return h("div", { class: "ticks", role: "group" }, values.map(box));
}

export const ticked = (group) =>
  [...group.querySelectorAll("input:checked")].map((box) => box.value);

export function table(label, headings, rows, attributes) {
  const head = h(
    "tr",
    null,
    headings.map((heading) => h("th", { scope: "col" }, heading)),
  );
  const body = rows.map((cells) =>
    h(
      "tr",
      null,
      cells.map((cell) => h("td", null, cell)),
    ),
  );
  return h(
    "div",
    { class: "scroll", role: "region", "aria-label": label, tabindex: 0, ...attributes },
    h("table", null, h("thead", null, head), h("tbody", null, body)),
  );
}

/**
 * A line for what is happening and what went wrong, which screen readers announce.
 * One that floats stays in view, for actions that are spread over a long page.
 */
export function statusLine({ floats } = {}) {
  const [news, alert] = [h("div", { role: "status" }), h("div")];
  const show = (told, error) => {
    fill(news, told);
    fill(alert, error);
  };
  function fail(error, retry) {
    if (error.name === "AbortError") return show();
    const actions = [
      retry && linkButton("Try again", () => (show(), retry())),
      floats && linkButton("Close", () => show()),
    ];
    show(null, failure(h("p", null, prose(error.message)), row(actions)));
  }
  return {
    element: h("div", { class: floats ? "status floating" : "status" }, news, alert),
    busy: (text) => show(h("p", { class: "busy" }, text)),
    say: (...text) => show(aside(...text)),
    show: (error) => show(null, error),
    clear: () => show(),
    fail,
    /** The action as a listener, whose failure is shown with a way to try it again. */
    guard(action) {
      const attempt = () => action().catch((error) => fail(error, attempt));
      return attempt;
    },
  };
}

/** Resolves to whether the user agreed. */
export function confirmed(question, detail, [no, yes]) {
  const dialog = h(
    "dialog",
    { "aria-label": question },
    h("h2", null, question),
    detail,
    h(
      "div",
      { class: "actions" },
      button(no, () => dialog.close(), { autofocus: true }),
      button(yes, () => dialog.close("yes"), { class: "danger" }),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    });
  });
}

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
