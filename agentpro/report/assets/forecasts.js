// The Forecasts view: how far the agent's stated chances were from the truth.

addView({
  name: "forecasts",
  title: "Forecasts",
  suits: (run) => forecastsOf(run).length > 0,
  draw: forecastsView,
});

const WORST_FORECASTS = 10;
const PERFECT = { name: "Perfect", points: [{ x: 0, y: 0 }, { x: 100, y: 100 }] };

const forecastsOf = (run) =>
  run.overview.cards.filter((card) => card.forecasts).map(({ title, forecasts }) => ({ title, ...forecasts }));
const chanceText = (chance, otherwise) => (chance == null ? otherwise : percent(chance, 1));

// One move's forecasts. The cards-only chance is shown where a bot's strategy moved the truth away from it.
function beliefsGrid(beliefs) {
  const row = ({ question, stated, truth, cards_only }) => [
    question,
    chanceText(stated, "unreadable"),
    [chanceText(truth, "unknown"), truth !== cards_only && faint(`${chanceText(cards_only)} by the cards alone`)],
  ];
  return grid(["Question", "Stated", "Truth"], beliefs.map(row));
}

function calibrationPanel(heading, bins) {
  const inPercent = (chance) => (chance == null ? null : 100 * Math.min(1, Math.max(0, chance)));
  const point = ({ forecasts, stated, truth }) => ({
    x: inPercent(stated),
    y: inPercent(truth.mean),
    low: inPercent(truth.low),
    high: inPercent(truth.high),
    label: withCommas(forecasts),
  });
  const agent = { name: "The agent", points: bins.map(point), joined: false, dots: true };
  return panel(heading,
    plot([agent, PERFECT], "Stated chance, %", "Mean true chance, %"),
    faint("Each dot is the forecasts in one tenth of the scale, with their number."));
}

function worstForecastsPanel(run) {
  const hands = run.hands.filter((hand) => groupOf(run, hand).key === run.result_group);
  const graded = hands
    .flatMap((hand) => hand.moves.flatMap((move, step) => (move.beliefs || []).map((belief) => ({ ...belief, hand, step }))))
    .filter(({ stated, truth }) => stated != null && truth != null);
  const miss = ({ stated, truth }) => Math.abs(stated - truth);
  const worst = graded.sort((first, second) => miss(second) - miss(first)).slice(0, WORST_FORECASTS);
  const row = ({ question, stated, truth, hand, step }) => [
    lines(run.pool[hand.moves[step].situation]),
    question,
    chanceText(stated),
    chanceText(truth),
    handLink(run, { hand: hand.id, step }),
  ];
  return worst.length > 0 && panel("Furthest from the truth",
    grid(["Situation", "Question", "Stated", "Truth", "Hand"], worst.map(row)),
    faint("These are from the hands in this page. Each replay shows every forecast beside its truth."));
}

function forecastsView(run) {
  if (seedsOf(run).length) return seedLinks(run, "forecasts", "Each seed has its own forecasts.");
  if (!forecastsOf(run).length) return panel("Forecasts", "This run made none. Add --forecast to ask for them.");
  const test = ({ title, errors, calibration }) => {
    const named = (heading) => (forecastsOf(run).length > 1 ? `${heading}, ${title.toLowerCase()}` : heading);
    const plots = Object.entries(calibration).map(([question, bins]) => calibrationPanel(named(`Calibration of ${question}`), bins));
    return [
      panel(named("Errors"), grid(errors.header, errors.rows), tableNotes(title, errors.notes)),
      h("div", { class: "across wide" }, plots),
    ];
  };
  return [forecastsOf(run).map(test), worstForecastsPanel(run)];
}
