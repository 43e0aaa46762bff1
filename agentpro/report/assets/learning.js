// The Learning view: what learning did, the policy that it left, and the steps on the way.

addView({ name: "learning", title: "Learning", suits: (run) => run.learning, draw: learningView });

// Training and test deals differ, so a lone dot of either says nothing, and beside the other looks like a change.
function curvePanel(curve, { header, rows }) {
  const lines = Object.entries(curve.lines).filter(([, points]) => Object.keys(points).length > 1);
  const drawn = lines.length
    ? h("div", {}, curvePlot({ ...curve, lines: Object.fromEntries(lines) }))
    : faint("There is no curve, as only one policy was tested. --curve 0 tests the untaught one.");
  return (lines.length > 0 || rows.length > 0) && panel(curve.title, h("div", { class: "across wide" }, drawn, grid(header, rows)));
}

function writingPanel(run, { call }) {
  const isWanted = place().entry === "prompt";
  if (isWanted) openDisclosures.add("writing");
  return h("section", { class: classes({ wanted: isWanted }) },
    disclosure("writing", "The prompt and reply behind the policy's first entry", callView(run, call)));
}

function learningView(run) {
  if (!run.learning) return panel("Learning", "This run did not learn, and played by no policy.");
  const { account, story, curve, curve_table, policy = {}, history, left_out = [] } = run.learning;
  return [
    h("p", { class: "account" }, account.join(" ")),
    left_out.length > 0 && notInThisPage(run, `Its ${left_out.join(" and ")} ${left_out.length > 1 ? "are" : "is"}`),
    curve && curvePanel(curve, curve_table),
    seedLinks(run, "learning", "Each seed learned its own policy."),
    story?.evidence?.call && writingPanel(run, story.evidence),
    Object.entries(policy).map(([part, entries]) => policyPanel(run, part, entries)),
    history && historyPanels(run, history),
  ];
}
