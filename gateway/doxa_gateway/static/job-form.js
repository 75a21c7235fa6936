// The form that submits a job and goes to it, or shows what is wrong and where.

import { submit } from "./api.js";
import { button, failure, field, h, prose, statusLine, textBox } from "./dom.js";
import { askedIn, worthAsking } from "./questions.js";
import { controlToMend, faultText, showMe } from "./refusals.js";

/** `aboutTables` adds what a form with files knows of a fault: its context, or an answer `menu`. */
export function jobForm(settings, ...content) {
  const { analysis, path, body, action, usualName, givenName, aboutTables } = settings;
  const status = statusLine();
  let attempt;
  const stop = button("Stop", () => attempt.abort(), { hidden: true });
  const start = h("button", { class: "primary" }, action);
  const name = textBox(givenName, { maxlength: 200, placeholder: usualName });
  const form = h(
    "form",
    { onsubmit, onchange: retract },
    content,
    field("Name of the job", name, { isOptional: true, marks: { parameter: "name" } }),
    h("div", { class: "actions" }, start, stop),
    status.element,
  );

  /** The error keeps its room, or the button would move from under the click that ends an edit. */
  function retract() {
    for (const control of form.querySelectorAll("[aria-invalid]")) control.ariaInvalid = null;
    status.element.querySelector(".error")?.classList.add("retracted");
  }

  function showRefusal({ facts, message }) {
    const lines = worthAsking(facts?.faults ?? [facts ?? { detail: message }]).map((told) => {
      const fault = { ...told, ...aboutTables?.(told) };
      const find = () => {
        const control = controlToMend(form, fault);
        // A lacking column's own menu is more direct than the question about it.
        return (!(fault.isLacking && fault.kind) && askedIn(form, fault)) || control;
      };
      find()?.setAttribute("aria-invalid", "true");
      const text = prose(faultText(fault, analysis.parameters));
      return [h("p", null, text, " ", !fault.menu && showMe(find)), fault.menu];
    });
    status.show(failure(lines));
    start.focus();
    status.element.scrollIntoView({ block: "nearest" });
  }

  async function onsubmit(event) {
    event.preventDefault();
    if (attempt) return;
    attempt = new AbortController();
    stop.hidden = false;
    retract();
    status.busy("Checking your data…");
    try {
      const given = body();
      given.append("name", name.value.trim());
      const { id } = await submit(path, given, { signal: attempt.signal, onWait: status.busy });
      status.say("Last run: ", h("a", { href: `#/jobs/${id}` }, "see the job"));
      // A user who has gone to another page is left there.
      if (form.isConnected) location.hash = `#/jobs/${id}`;
    } catch (error) {
      if (error.name === "AbortError") status.say("Stopped. No job was made.");
      else if (!attempt.signal.aborted) showRefusal(error);
      else status.fail(new Error(`${error.message} The job may have been made: look under Jobs.`));
    } finally {
      attempt = null;
      stop.hidden = true;
    }
  }
  return form;
}
