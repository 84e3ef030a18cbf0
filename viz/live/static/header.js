// The title, the downloads, and the calibration report.

const VERDICTS = {
  real: "Change is real", not_detected: "No real change detected", undetermined: "Real change undetermined",
};
const DOWNLOADS = [
  ["scenario.toml", "Scenario TOML", "The scenario with every change. `swaysim run` repeats it exactly."],
  ["effects.csv", "Effects CSV", "Each arm less the baseline, for the steps simulated so far."],
  ["trajectories.csv", "Trajectories CSV", "Each arm and replicate, for the steps simulated so far."],
];

function reportDialog(link) {
  const verdict = h("p.sentence"), body = h(".report");
  const dialog = h("dialog", { "aria-label": "Calibration report" },
    h("header", {}, h("h2", {}, "Calibration"), iconButton("Close the report", "×", () => dialog.close())),
    verdict, body);
  async function open() {
    const { verdictText } = link.state.setup;
    setText(verdict, verdictText ?? "This rule was not fitted here, so no verdict applies to it.");
    fill(body, [h("p.waiting", {}, "Opening the report. With no saved one, this calibrates first.")]);
    verdict.hidden = false;
    link.play(false);
    dialog.showModal();
    const { result, error } = await link.act({ do: "download", name: "report.html" });
    verdict.hidden = !error; // the report starts with it
    // In a sandbox, since a saved report is a file that anyone may have edited.
    const base = '<base href="about:srcdoc">'; // or its links to sections would load the app's page
    fill(body, [error ? h("p.waiting", {}, error.text)
      : h("iframe", { sandbox: "", title: "Calibration report", srcdoc: base + result.text })]);
  }
  return { dialog, open };
}

function headerPanel(link, run) {
  const { state } = link, title = h("h1.cut"), facts = h("span.facts"), verdict = h("span.verdict");
  const report = reportDialog(link);
  async function save(name) {
    const { result } = await run({ do: "download", name });
    if (!result) return;
    const href = URL.createObjectURL(new Blob([result.text]));
    h("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
  }
  return {
    element: h("header.top", {}, h("span.brand", {}, "swaysim"), title, facts,
      h("button", { onclick: report.open }, "Calibration report", verdict),
      h(".segments", {}, DOWNLOADS.map(([name, label, help]) =>
        h("button", { title: help.replaceAll("`", ""), onclick: () => save(name) },
          icon("M7 2h2v6h3l-4 4-4-4h3zM3 13h10v1.5H3z"), label))),
      report.dialog),
    setup() {
      const { setup, map, constants } = state, { replicates } = setup.settings;
      const users = counted(map.users, constants.synthetic ? "synthetic user" : "user");
      setText(title, (title.title = setup.name));
      setText(facts, `${users} · rule ${setup.rule} · ${counted(replicates, "replicate")}`);
      setText(verdict, constants.synthetic ? "" : VERDICTS[setup.verdict] ?? "");
      verdict.dataset.verdict = setup.verdict;
    },
    draw() {},
  };
}
