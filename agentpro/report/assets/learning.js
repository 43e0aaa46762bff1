// The Learning view: what learning did, the policy that it left, and the steps on the way.

addView({ name: "learning", title: "Learning", suits: (run) => run.learning, draw: learningView });

// Training and test deals differ, so a lone dot of either says nothing, and beside the other looks like a change.
function curvePlot({ score, calls, lower_is_better, test, training }, widest) {
  const point = (one) => ({ ...one.estimate, x: one.calls, y: one.estimate.mean });
  const labelled = (one) => ({ ...point(one), label: ["before", "after"].includes(one.label) && one.label });
  const byCalls = (a, b) => a.x - b.x;
  const series = [
    { name: "Unseen test deals", points: test.map(labelled).sort(byCalls), dots: true, joined: test.length > 2 },
    { name: "Training deals", points: training.map(point), dots: true },
  ].filter((one) => one.points.length > 1);
  if (!series.length) return faint("There is no curve, as only one policy was tested. --curve 0 tests the untaught one.");
  return h("div", {},
    plot(series, calls, score, widest),
    faint(`${lower_is_better ? "Lower" : "Higher"} is better. Bars are 95% intervals.`));
}

function curvePanel(curve) {
  const row = (title, one) => [title, withCommas(one.calls), withCommas(one.hands), one.figure];
  const rows = [
    ...curve.test.map((one) => row(`Test, ${one.label}`, one)),
    ...curve.training.map((one, index) => row(`Training batch ${index + 1}`, one)),
  ];
  return panel("Learning curve",
    h("div", { class: "across wide" }, curvePlot(curve), grid(["Point", "Calls", "Hands", curve.score], rows)));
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
