// The Matches view: what the agent has won by each hand of a match, with and without its memory.

addView({ name: "matches", title: "Matches", suits: (run) => matchesOf(run).length > 0, draw: matchesView });

const matchesOf = (run) => run.overview.cards.filter((card) => card.matches);

function matchSeries({ title, matches }) {
  const point = ({ hand, total }) => ({ x: hand, y: total.mean, low: total.low, high: total.high });
  return { name: title, points: matches.map(point), dots: true };
}

function matchesView(run) {
  if (seedsOf(run).length) return seedLinks(run, "matches", "Each seed has its own matches.");
  if (!matchesOf(run).length) return panel("Matches", "This run played none. Add --match N to play some.");
  const isAdjusted = matchesOf(run)[0].figures.some(([title]) => title === "Luck-adjusted payoff");
  const luck = isAdjusted ? ", with the luck taken out" : "";
  return [
    h("p", { class: "headline" }, run.overview.headline),
    panel("Winnings in a match",
      plot(matchesOf(run).map(matchSeries), "Hand of the match", `Total, ${run.unit}`),
      faint(`Each dot is the mean total after that hand${luck}. Its bar is a 95% interval, which takes 30 matches.`)),
  ];
}
