// The Overview: the verdict, the estimates of each test, and what the run cost.

addView({ name: "overview", title: "Overview", draw: overviewView });

function estimatesPanel({ title, extent, figures, details }) {
  const figure = ([title, value, interval]) =>
    h("div", {}, h("h3", {}, title), h("b", {}, value), h("span", { class: "faint" }, interval));
  return panel(title,
    faint(extent),
    h("div", { class: "figures" }, figures.map(figure)),
    pairs(Object.entries(details)));
}

function winningsPanel(run, { title, winnings }) {
  const series = Object.entries(winnings.sums).map(([name, sums]) => ({
    name,
    points: winnings.hands.map((x, index) => ({ x, y: sums[index] })),
  }));
  const heading = run.overview.cards.length > 1 ? `Running winnings: ${title.toLowerCase()}` : "Running winnings";
  return panel(heading, plot(series, "Hands played", `Total, ${run.unit}`));
}

function mistakesPanel(run, mistakes) {
  const row = ({ situation, action, cost, times, hand }) => {
    const isIt = (move) => move.action === action && run.pool[move.situation] === situation;
    const step = findHand(run, hand)?.moves.findIndex(isIt);
    return [lines(situation), action, costText(cost), withCommas(times), handLink(run, { hand, step })];
  };
  return panel("Costliest mistakes", grid(["Situation", "Played", "Cost", "Times", "Hand"], mistakes.map(row)));
}

function seedsPanel(seeds) {
  const row = (seed) => [runLink(seed, "overview"), seed.overview.headline];
  return panel("Seeds", grid(["Seed", "Result"], seeds.map(row)));
}

// The rules take one line until they are unfolded.
function rulesView({ rules }) {
  return rules && h("div", { class: "rules faint" }, disclosure("rules", `The rules: ${rules.slice(0, 300)}`, lines(rules)));
}

function overviewView(run) {
  const { headline, cards, facts, mistakes, seats } = run.overview;
  const seeds = seedsOf(run);
  const pooled = data.runs.find(({ listing }) => listing.id === run.listing.pooled_in);
  return [
    rulesView(run),
    run.learning?.story ? story(run) : h("p", { class: "headline" }, headline),
    run.learning?.story ? habitsView(run.habits.filter(({ example }) => example), run) : habitsView(run.habits, run),
    pooled && h("p", {}, "This is one learning seed. The pooled result is ", runLink(pooled, "overview"), "."),
    seats && panel("Each seat", grid(seats.header, seats.rows)),
    faint(`Payoffs and regret are in ${run.unit} per hand, with 95% intervals.`),
    h("div", { class: "across" },
      cards.map(estimatesPanel),
      !run.learning?.story && run.charts.length > 0 && situationChart(run, run.charts[0])),
    seeds.length > 0 && seedsPanel(seeds),
    h("div", { class: "across wide" },
      cards.filter((card) => card.winnings).map((card) => winningsPanel(run, card)),
      panel(run.imported ? "The log" : "Calls and tokens", pairs(Object.entries(facts)))),
    mistakes.length > 0 && mistakesPanel(run, mistakes),
  ];
}
