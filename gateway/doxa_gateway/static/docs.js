// The API reference: Swagger UI, signed in if any tab is.

import { token } from "./api.js";
import { askOtherTabs } from "./sign-in.js";

const spec = await (await fetch("/openapi.json")).json();

const FORM = "multipart/form-data";
const BLANK = { object: {}, array: [] };

for (const item of Object.values(spec.paths)) {
  const body = item.post?.requestBody;
  const form = body?.content[FORM];
  if (!form) continue;
  // The first is shown, and people have files.
  body.content = { [FORM]: form, ...body.content };
  // Swagger UI would fill optional fields with "string" and 0, and send them.
  for (const field of Object.values(form.schema.properties)) {
    field.examples = [field.default ?? BLANK[[field.type].flat()[0]] ?? ""];
  }
}

/** One form serves every family's predictions, and a family refuses another's fields. */
function withoutBlanks(request) {
  for (const [name, value] of request.body instanceof FormData ? [...request.body] : []) {
    if (value === "") request.body.delete(name);
  }
  return request;
}

const ui = SwaggerUIBundle({
  spec,
  domNode: document.querySelector("main"),
  deepLinking: true,
  validatorUrl: null,
  requestInterceptor: withoutBlanks,
  onComplete: signIn,
});

/** A new tab has no token until another gives it. */
function signIn() {
  if (token.get()) return ui.preauthorizeApiKey("token", token.get());
  addEventListener("signed-in", signIn, { once: true });
  askOtherTabs();
}
