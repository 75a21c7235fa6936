// Signing in. Open tabs share the token, so that a new one needs none and nothing goes to disk.

import { pause, token } from "./api.js";
import { failure, field, h, tickBoxes, ticked } from "./dom.js";

const tabs = new BroadcastChannel("doxa");
const ANSWER_SECONDS = 0.25;
const DAMAGED = "That is not a whole token or sign-in link. Copy it again.";

tabs.addEventListener("message", ({ data }) => {
  if (data.asks && token.get()) tabs.postMessage({ gives: token.get() });
  if (data.ends && data.ends === token.get()) dispatchEvent(new Event("signed-out"));
  if (data.gives && !token.get()) {
    token.set(data.gives);
    dispatchEvent(new Event("signed-in"));
  }
});

export function askOtherTabs() {
  tabs.postMessage({ asks: true });
  const answered = new Promise((resolve) => addEventListener("signed-in", resolve, { once: true }));
  return Promise.race([answered, pause(ANSWER_SECONDS)]);
}

export function signOutEverywhere() {
  tabs.postMessage({ ends: token.get() });
  dispatchEvent(new Event("signed-out"));
}

/** The token in a pasted token or sign-in link, if it has one. */
function tokenIn(text) {
  const linked = text.match(/#token=(\S*)/);
  try {
    const found = linked ? decodeURIComponent(linked[1]) : text.trim();
    return /^[!-~]+$/.test(found) ? found : null;
  } catch {
    return null;
  }
}

/** Takes a token out of the address. Gives a complaint if it is damaged. */
export function takeLinkedToken() {
  if (!location.hash.startsWith("#token=")) return;
  const found = tokenIn(location.hash);
  history.replaceState(null, "", "#/");
  if (!found) return DAMAGED;
  token.set(found);
}

export function signInView(complaint) {
  const input = h("input", { type: "password", autocomplete: "off", required: true });
  const about =
    "Paste the link that `doxa serve` printed, or a token from whoever runs this server.";
  const stay = tickBoxes(["Stay signed in on this computer"]);
  const told = h("div", null, complaint && failure(complaint));
  function onsubmit(event) {
    event.preventDefault();
    const found = tokenIn(input.value);
    if (!found) return told.replaceChildren(failure(DAMAGED));
    token.set(found);
    if (ticked(stay).length) token.keep();
    dispatchEvent(new Event("signed-in"));
  }
  return h(
    "form",
    { class: "card sign-in", onsubmit },
    h("h1", null, "Sign in"),
    field("Token", input, { about }),
    stay,
    told,
    h("button", { class: "primary" }, "Sign in"),
  );
}
