// Requests to the gateway. The token lasts as long as the tab, and is never a cookie.

export const token = {
  get: () => sessionStorage.getItem("doxa-token"),
  set: (value) => sessionStorage.setItem("doxa-token", value),
  forget: () => sessionStorage.removeItem("doxa-token"),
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
    const response = await fetch(path, { ...options, headers: authorized }).catch((error) => {
      if (error.name === "AbortError") throw error;
      const files =
        options.body instanceof FormData
          ? " If a file has changed since you chose it, choose it again."
          : "";
      throw new Problem({
        status: 0,
        detail: `The server did not answer. Check that it is running.${files}`,
      });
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

/** A new job. The key keeps a repeated request from making two. */
export function submit(path, body, options) {
  const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
  return json(path, { method: "POST", body, headers: { "Idempotency-Key": key }, ...options });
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
