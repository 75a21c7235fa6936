// Requests to the gateway.

import { save } from "./dom.js";

const KEY = "doxa-token";

/** It lasts as long as the tab, unless the user asks to stay signed in. It is never a cookie. */
export const token = {
  get: () => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY),
  set: (value) => sessionStorage.setItem(KEY, value),
  keep: () => localStorage.setItem(KEY, token.get()),
  isKept: () => localStorage.getItem(KEY) !== null,
  forget() {
    if (localStorage.getItem(KEY) === token.get()) localStorage.removeItem(KEY);
    sessionStorage.removeItem(KEY);
  },
};

/** A problem document as an error. Its status is 0 when the server did not answer. */
export class Problem extends Error {
  constructor(facts) {
    super(facts.detail);
    this.facts = facts;
  }
}

/** The response. While the server asks for patience, `onWait` is told why and the request repeats. */
export async function request(path, { onWait, headers, ...options } = {}) {
  for (;;) {
    const authorized = { Authorization: `Bearer ${token.get()}`, ...headers };
    const response = await fetch(path, { ...options, headers: authorized }).catch(async (error) => {
      if (error.name === "AbortError") throw error;
      const detail = "The server did not answer. Check that it is running.";
      throw (await changedFile(options.body)) ?? new Problem({ status: 0, detail });
    });
    if (response.ok) return response;
    const { status } = response;
    const facts = await response
      .json()
      .catch(() => ({ status, detail: `The server answered ${status}.` }));
    const seconds = Number(response.headers.get("Retry-After"));
    if (status === 401) dispatchEvent(new Event("token-refused"));
    if (!onWait || !seconds) throw new Problem(facts);
    onWait(`${facts.detail} This page will keep trying.`);
    await pause(seconds, options.signal);
  }
}

export const json = async (path, options) => (await request(path, options)).json();

/** A browser will not read a file that has changed since it was chosen, and so sends nothing. */
async function changedFile(body) {
  for (const [table, file] of body instanceof FormData ? body : []) {
    try {
      if (file instanceof File) await file.slice(0, 1).arrayBuffer();
    } catch {
      const detail = `'${file.name}' has been changed or moved since you chose it. Choose it again: your other choices stay.`;
      return new Problem({ status: 400, detail, table, changed: file.name });
    }
  }
}

export const randomKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** A new job. The key keeps a repeated request from making two, and withdraws an aborted one. */
export async function submit(path, body, options) {
  const key = randomKey();
  const headers = { "Idempotency-Key": key };
  try {
    return await json(path, { method: "POST", body, headers, ...options });
  } catch (error) {
    if (error.name === "AbortError") await request(`/v1/submissions/${key}`, { method: "DELETE" });
    throw error;
  }
}

/** Saves a job's file under the name that the server gives it. */
export async function download(link, options) {
  const response = await request(link, options);
  const named = response.headers.get("Content-Disposition")?.match(/UTF-8''(.+)/);
  save(await response.blob(), named ? decodeURIComponent(named[1]) : link.split("/").pop());
}

/** A form of parameters, with all but text as JSON, and of the files of each table. */
export function formOf(params, files = {}) {
  const form = new FormData();
  for (const [name, value] of Object.entries(params)) {
    form.append(name, typeof value === "string" ? value : JSON.stringify(value));
  }
  for (const [name, list] of Object.entries(files)) list.forEach((file) => form.append(name, file));
  return form;
}

export function pause(seconds, signal) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    setTimeout(resolve, 1000 * seconds);
    signal?.addEventListener("abort", () => reject(signal.reason), { once: true });
  });
}
