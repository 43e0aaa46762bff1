// The Learning view: what learning did, the policy that it left, and the steps on the way.

addView({ name: "learning", title: "Learning", suits: (run) => run.learning, draw: learningView });

function curvePanel({ score, calls, lower_is_better, test, training }) {
  const point = (one) => ({ ...one.estimate, x: one.calls, y: one.estimate.mean });
  const labelled = (one) => ({ ...point(one), label: ["before", "after"].includes(one.label) && one.label });
  const byCalls = (a, b) => a.x - b.x;
  const series = [
    { name: "Unseen test deals", points: test.map(labelled).sort(byCalls), dots: true, joined: test.length > 2 },
    { name: "Training deals", points: training.map(point), dots: true },
  ];
  const row = (title, one) => [title, withCommas(one.calls), withCommas(one.hands), one.figure];
  const rows = [
    ...test.map((one) => row(`Test, ${one.label}`, one)),
    ...training.map((one, index) => row(`Training batch ${index + 1}`, one)),
  ];
  return panel("Learning curve",
    h("div", { class: "across wide" },
      h("div", {},
        plot(series.filter((one) => one.points.length), calls, score),
        faint(`${lower_is_better ? "Lower" : "Higher"} is better. Bars are 95% intervals.`)),
      grid(["Point", "Calls", "Hands", score], rows)));
}

function historyPanels(run, { search, trials, rounds, events }) {
  return [
    search && searchPanel(run, search),
    trials.length > 0 && trialsPanel(run, trials),
    rounds.length > 0 && roundsPanel(run, rounds),
    events.length > 0 && eventsPanel(events),
  ];
}

function learningView(run) {
  if (!run.learning) return panel("Learning", "This run did not learn, and played by no policy.");
  const { account, curve, policy = {}, history, left_out = [] } = run.learning;
  return [
    h("p", { class: "account" }, account.join(" ")),
    left_out.length > 0 && notInThisPage(run, `Its ${left_out.join(" and ")} ${left_out.length > 1 ? "are" : "is"}`),
    curve && curvePanel(curve),
    seedLinks(run, "learning", "Each seed learned its own policy."),
    Object.entries(policy).map(([part, entries]) => policyPanel(run, part, entries)),
    history && historyPanels(run, history),
  ];
}
