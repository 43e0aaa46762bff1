// The Matches view: what the agent has won by each hand of a match, with and without its memory.

addView({ name: "matches", title: "Matches", suits: (run) => run.matches.length > 0, draw: matchesView });

function matchSeries({ title, winnings }) {
  const point = ({ hand, total }) => ({ x: hand, y: total.mean, low: total.low, high: total.high });
  return { name: title, points: winnings.map(point), dots: true };
}

function matchesView(run) {
  if (seedsOf(run).length) return seedLinks(run, "matches", "Each seed has its own matches.");
  if (!run.matches.length) return panel("Matches", "This run played none. Add --match N to play some.");
  const luck = run.matches[0].luck_removed ? ", with the luck taken out" : "";
  return [
    h("p", { class: "headline" }, run.overview.headline),
    panel("Winnings in a match",
      plot(run.matches.map(matchSeries), "Hand of the match", `Total, ${run.unit}`),
      faint(`Each dot is the mean total after that hand${luck}. Its bar is a 95% interval, which takes 30 matches.`)),
  ];
}
