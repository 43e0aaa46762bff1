// The Comparison view: the results of all the runs, and which of each pair is better.

addView({ name: "comparison", title: "Comparison", whole: true, suits: () => data.comparison, draw: comparisonView });

const FEW_REASONS = 3;

function tableNotes(notes) {
  return notes.map((note) => h("p", { class: note.startsWith("(!)") ? "caution" : "faint" }, note));
}

function resultsPanel({ header, rows, notes }) {
  const row = ([name, ...cells]) => {
    const run = runNamed(name);
    const label = h("div", { class: "run-name" },
      runLink(run, "overview"),
      run.warnings.length > 0 && " (!)",
      h("div", { class: "faint" }, run.listing.folder));
    return [label, ...cells];
  };
  return panel("Results", grid(header, rows.map(row)), tableNotes(notes));
}

function verdictsPanel({ verdicts: { header, rows, notes }, left_out }) {
  const row = ([first, second, gap, by, deals, verdict]) => [
    runLink(runNamed(first), "overview"),
    runLink(runNamed(second), "overview"),
    gap,
    by,
    deals,
    h("span", { class: classes({ good: verdict === "better", bad: verdict === "worse" }) }, verdict),
  ];
  const reasons = tableNotes(left_out);
  return panel("Which is better",
    rows.length > 0 && grid(header, rows.map(row)),
    tableNotes(notes),
    reasons.length > FEW_REASONS ? disclosure("left-out", "What could not be compared, and why", reasons) : reasons);
}

function comparisonView() {
  return [resultsPanel(data.comparison.results), verdictsPanel(data.comparison)];
}
