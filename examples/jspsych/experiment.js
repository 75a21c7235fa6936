// People estimate the heights of mountains, and doxa fits how their estimates scale with the truth.
// Read the warning about tokens in index.html first.

import { runAnalysis } from "./doxa.js";

const METRES = {
  Everest: 8849,
  K2: 8611,
  Aconcagua: 6961,
  Denali: 6190,
  Kilimanjaro: 5895,
  Elbrus: 5642,
  "Mont Blanc": 4806,
  Matterhorn: 4478,
  Fuji: 3776,
  Olympus: 2918,
  Kosciuszko: 2228,
  "Ben Nevis": 1345,
};

const ending = document.querySelector("#ending").content;
const jsPsych = initJsPsych({ on_finish: finish });
const participant = jsPsych.randomization.randomID(8);

const trials = Object.entries(METRES).map(([item, truth]) => ({
  type: jsPsychSurveyHtmlForm,
  html: `<p><label>How high is ${item}, in metres?
    <input id="metres" name="metres" type="number" min="1" required></label></p>`,
  autofocus: "metres",
  data: { participant, item, truth },
  on_finish: (data) => (data.estimate = Number(data.response.metres)),
}));
jsPsych.run(jsPsych.randomization.shuffle(trials));

function finish(data) {
  // Saved first, so that the session is safe whatever happens next.
  data.localSave("csv", `${participant}.csv`);
  jsPsych.getDisplayElement().replaceChildren(ending);
  const [form, status] = ["form", "[role=status]"].map((part) => document.querySelector(part));
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const access = Object.fromEntries(new FormData(form));
    form.elements.token.value = "";
    status.textContent = "Analysing…";
    try {
      // jsPsych's rows go as they are: doxa keeps only the columns that it uses.
      const given = { estimates: data.values(), models: ["linear", "power"] };
      const { finding, warnings } = await runAnalysis(access, "loocv", given);
      status.textContent = [finding, ...warnings].join(" ");
    } catch (error) {
      status.textContent = error.message;
    }
  });
}
