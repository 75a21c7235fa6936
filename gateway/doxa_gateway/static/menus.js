// Menus of what the server or the user's tables hold. See controls.js.

import { json } from "./api.js";
import { pairs, plainControl, rowList } from "./controls.js";
import { aside, distinct, fill, h, linkButton, optionsOf } from "./dom.js";

/** A note that offers to try `load` again if it fails. */
function loading(load, what) {
  const note = h("div");
  const attempt = () =>
    load().then(
      () => fill(note),
      () =>
        fill(note, aside(`The ${what} could not be listed. `, linkButton("Try again", attempt))),
    );
  attempt();
  return note;
}

/** One of a column's values, which is typed while they are not known. */
export function valueControl(parameter, value, known) {
  const choices = known.length ? distinct(parameter.default ?? [], known, value ?? []) : [];
  const control = plainControl({ ...parameter, choices }, value);
  control.element.setAttribute("aria-label", `Value that is ${parameter.name}`);
  return control;
}

/** A menu of the user's fitted models of a family, each named after the job that made it. */
export function modelControl({ model_of }, value) {
  const options = (listed, chosen) =>
    optionsOf([...new Map([["", "None"], ...pairs(chosen ? [chosen] : []), ...listed])], chosen);
  const menu = h("select", { "aria-label": "Fitted model" }, options([], value));
  async function load() {
    const [{ models }, { jobs }] = await Promise.all([
      json("/v1/models?limit=200"),
      json("/v1/jobs?state=succeeded&limit=200"),
    ]);
    const titled = ({ id, summary }) => {
      const job = jobs.find((job) => id.startsWith(`${job.id}-`));
      const time = job && new Date(job.created).toLocaleString();
      return [id, [job?.name ?? id, summary.participant, time].filter(Boolean).join(" · ")];
    };
    fill(menu, options(models.filter(({ family }) => family === model_of).map(titled), menu.value));
  }
  return { element: [menu, loading(load, "models")], read: () => menu.value };
}

/** A menu of vector spaces, and more of them to join. */
export function spaceControl(value) {
  const chosen = [value ?? []].flat();
  const menus = new Set();
  let spaces = [];
  const about = ({ name, installed, note = "" }) => {
    const size = note.match(/download of ([\d.]+ \w+)/);
    return `${name}: ${installed ? "installed" : size ? `must be downloaded, ${size[1]}` : "damaged"}`;
  };
  function offer(menu, picked) {
    const usual = spaces.find((space) => space.default);
    const listed = spaces.map((space) => [space.name, about(space)]);
    const unlisted = picked && !spaces.some(({ name }) => name === picked) ? pairs([picked]) : [];
    const options = [["", usual ? `Default, ${about(usual)}` : "Default"], ...listed, ...unlisted];
    menus.add(fill(menu, optionsOf(options, picked)));
    return menu;
  }
  const first = offer(h("select", { "aria-label": "Vector space" }), chosen[0]);
  const joined = rowList(
    "Join another space",
    (name) => {
      const element = offer(h("select", { "aria-label": "Space to join" }), name);
      return { element, read: () => element.value || "default" };
    },
    chosen.slice(1),
  );
  async function load() {
    ({ spaces } = await json("/v1/spaces"));
    for (const menu of menus) offer(menu, menu.value);
  }
  return {
    element: [first, loading(load, "spaces"), joined.element],
    read: () =>
      first.value || joined.entries().length ? [first.value || "default", ...joined.entries()] : "",
  };
}
