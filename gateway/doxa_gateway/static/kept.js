// What each analysis's form holds, kept so that it outlasts a reload of its tab.
//
// The choices are in the tab's session storage. That holds no files, so they are in IndexedDB under
// a key that is among the choices. They would outlast the tab, which cannot tell closing from
// reloading. So they are kept only for a user who stays signed in, and are removed when a day old.

import { randomKey, token } from "./api.js";

const DAY_MS = 24 * 60 * 60 * 1000;
const PREFIX = "doxa-form-";
const STORE = "files";

const resultOf = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

/** Runs `action` on the store. A browser that refuses one only loses the files at a reload. */
async function withStore(action) {
  try {
    const opening = indexedDB.open("doxa");
    opening.onupgradeneeded = () => opening.result.createObjectStore(STORE);
    const database = await resultOf(opening);
    const store = database.transaction(STORE, "readwrite").objectStore(STORE);
    database.close(); // It waits for the transaction.
    return await action(store);
  } catch {
    return undefined;
  }
}

const keptChoices = (kind) => JSON.parse(sessionStorage.getItem(PREFIX + kind)) ?? {};
const storeFiles = (key, files) => withStore((store) => store.put({ files, time: Date.now() }, key));
const removeFiles = (key) => key && withStore((store) => resultOf(store.delete(key)));

/** The `start` of the form that this tab had for a kind. */
export async function keptForm(kind) {
  const { key, ...choices } = keptChoices(kind);
  const kept = key && (await withStore((store) => resultOf(store.get(key))));
  return { ...choices, files: kept?.files };
}

/** Keeps a draft whenever it changes. */
export function keep(kind, { element, choices, files }) {
  const allFiles = () => Object.values(files()).flat();
  let [{ key }, stored] = [keptChoices(kind), allFiles()];
  function save() {
    const current = allFiles();
    if (stored.length !== current.length || current.some((file, n) => file !== stored[n])) {
      // Under a new key, so that a failure to store them cannot bring the earlier ones back.
      removeFiles(key);
      [stored, key] = [current, randomKey()];
      if (current.length && token.isKept()) storeFiles(key, files());
    }
    sessionStorage.setItem(PREFIX + kind, JSON.stringify({ ...choices(), key }));
  }
  element.addEventListener("change", save);
  // A box tells of a change only when it is left, and a reload may come before that.
  element.addEventListener("input", ({ target }) => target.type === "text" && save());
}

export async function forgetForm(kind) {
  await removeFiles(keptChoices(kind).key);
  sessionStorage.removeItem(PREFIX + kind);
}

export function forgetForms() {
  for (const name of Object.keys(sessionStorage))
    if (name.startsWith(PREFIX)) sessionStorage.removeItem(name);
  withStore((store) => store.clear());
}

export const removeOldFiles = () =>
  withStore(async (store) => {
    for (const key of await resultOf(store.getAllKeys()))
      if ((await resultOf(store.get(key))).time < Date.now() - DAY_MS) store.delete(key);
  });
