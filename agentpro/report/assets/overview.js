const CURVES = [["raw", "Raw"], ["adjusted", "Luck-adjusted"], ["graded", "Against optimal play"]];

function overview(run) {
  const unit = run.summary.unit, mistakes = run.summary.mistakes || [];
  const estimates = Object.entries(run.columns).map(([title, rows]) =>
    panel(title, h("div", { class: "figures" }, rows.map(([name, value, range]) =>
      h("div", {}, h("h3", {}, name.replace(/ payoff$/, "")), h("b", {}, value), h("span", { class: "faint" }, range))))));
  const winnings = run.phases.filter((phase) => phase.phase !== "playbook").map((phase) => {
    const series = CURVES.filter(([key]) => phase[key]).map(([key, name]) =>
      ({ name, points: phase.marks.map((x, i) => ({ x, y: phase[key][i] })) }));
    return panel(`Running winnings, in ${unit}` + (run.curve ? `: ${phase.title.toLowerCase()}` : ""), plot(series, "hands"));
  });
  return [
    h("p", { class: "headline" }, run.headline),
    h("div", { class: "across" }, estimates),
    h("p", { class: "faint", style: "margin:-8px 0 14px" }, `Payoffs are ${unit} a hand, over ${run.summary.hands.toLocaleString("en")} hands, with 95% intervals.`),
    h("div", { class: "across wide" },
      winnings,
      panel("Calls and tokens", pairs(Object.entries(run.facts))),
      mistakes.length > 0 && panel("Costliest mistakes", grid(["Situation", "Played", "Cost", "Times", "Hand"],
        mistakes.map((made) => [made.situation, made.action, made.cost.toFixed(3), made.times, handLinks(run, [made.hand])])))),
  ];
}

function comparison() {
  const shown = (title, { header, rows, notes }) => panel(title, rows.length > 0 && grid(header, rows),
    notes.map((note) => h("p", { class: note.startsWith("(!)") ? "bad" : "faint" }, note)));
  return [shown("Results", data.results), shown("Which is better", data.comparisons)];
}
