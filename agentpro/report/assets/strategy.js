// The Strategy view: the play by situation, and a Blackjack chart, Hold'em's starting hands or the counts of the moves.

addView({ name: "strategy", title: "Strategy", draw: strategyView });

const RANKS = [..."AKQJT98765432"];
const DARKEST_COST = 0.5;
const NO_COST = 1e-12;
const CHANGED_CELLS = "After learning, a framed cell is one whose usual move changed.";

const range = (first, last) => Array.from({ length: last - first + 1 }, (_, index) => first + index);
const wash = (colour, share) => `background: color-mix(in srgb, var(${colour}) ${percent(share, 1)}, transparent)`;
const compact = (count) => count.toLocaleString("en", { notation: "compact", maximumFractionDigits: 0 });

function findCell(cells, { total, soft, up_card }) {
  return cells?.find((cell) => cell.total === total && cell.soft === soft && cell.up_card === up_card);
}

const usualMove = ({ hit }) => (hit > 0.5 ? "hit" : hit < 0.5 ? "stand" : "either");

function hasChanged(cell, earlier) {
  const before = findCell(earlier, cell);
  return Boolean(before) && usualMove(before) !== usualMove(cell);
}

// Each move that was made there, with its count. A move is red if it cost something.
// The cell is marked if its usual move is not that of the `earlier` chart.
function playedCell(cell, earlier) {
  const hits = Math.round(cell.hit * cell.asked);
  const hitCost = cell.hit_cost ?? 0;
  const move = (action, count, cost) => {
    const wrong = cost > NO_COST;
    const costPerMove = (cost * cell.asked) / count;
    const style = wrong && wash("--bad", 0.2 + 0.35 * Math.min(1, costPerMove / DARKEST_COST));
    const text = [action[0].toUpperCase(), h("small", {}, compact(count))];
    return count > 0 && h("div", { class: classes({ [action]: true, wrong }), style }, text);
  };
  return h("td", { class: classes({ changed: hasChanged(cell, earlier) }) },
    move("hit", hits, hitCost),
    move("stand", cell.asked - hits, cell.cost - hitCost));
}

// House rules may move the limit, which the optimal chart goes up to.
const limitOf = ({ optimal }) => (optimal ? Math.max(...optimal.map((cell) => cell.total)) : 21);

// The chart of each group of hands. That after learning is set against the one before.
function playedCharts(strategies) {
  const before = strategies.find(({ key }) => key === "before")?.style.chart;
  return strategies.map(({ key, title, style }) =>
    panel(title, blackjackChart(style.chart, (cell) => playedCell(cell, key === "after" ? before : null), limitOf(style))));
}

function optimalCell(cell) {
  return h("td", {}, h("div", { class: cell.hit ? "hit" : "stand" }, cell.hit ? "H" : "S"));
}

// `keeps` says which totals have a row.
function blackjackChart(cells, drawCell, limit, keeps = () => true) {
  const upCards = range(2, 11);
  const most = Math.max(limit, ...cells.map((cell) => cell.total));
  const row = (total, soft) => keeps(total, soft) && h("tr", {},
    h("th", {}, `${soft ? "soft" : "hard"} ${total}`),
    upCards.map((up_card) => {
      const cell = findCell(cells, { total, soft, up_card });
      return cell ? drawCell(cell) : h("td", { class: "faint" }, "·");
    }));
  return h("table", { class: "chart blackjack" },
    h("tr", {}, h("th"), upCards.map((card) => h("th", {}, card === 11 ? "A" : card))),
    range(4, most).map((total) => row(total, false)),
    range(12, most).map((total) => row(total, true)));
}

function blackjackCharts(strategies) {
  const { optimal } = strategies[0].style;
  const grading = optimal
    ? "A red move was a mistake with the cards that were held, and is redder the more it cost."
    : "The moves are not graded: optimal play is known only for one seat, since other players' cards change it.";
  return [
    faint(
      "How often the agent hit (H) and stood (S), by its total and the dealer's up card. A dot was never met. ",
      grading,
      strategies.some(({ key }) => key === "before") && ` ${CHANGED_CELLS}`),
    h("div", { class: "across charts" },
      playedCharts(strategies),
      optimal && panel("Optimal, for a typical hand", blackjackChart(optimal, optimalCell, limitOf({ optimal })))),
  ];
}

// Pairs are on the diagonal, suited hands above it, and offsuit ones below.
function startingHand(row, column) {
  const ranks = RANKS[Math.min(row, column)] + RANKS[Math.max(row, column)];
  if (row === column) return ranks;
  return ranks + (column > row ? "s" : "o");
}

function startingHands(run, { title, style: { starts, rates } }) {
  const names = RANKS.map((_, row) => RANKS.map((_, column) => startingHand(row, column)));
  const cell = (name) => {
    if (!starts[name]) return h("td", { class: "undealt" }, name, h("small", {}, "·"));
    const [dealt, played, raised] = starts[name];
    const style = wash(raised * 2 > played ? "--second" : "--accent", 0.06 + (0.44 * played) / dealt);
    return h("td", { style }, name, h("small", {}, Math.round((100 * played) / dealt)));
  };
  const counts = names.flat().filter((name) => starts[name]).map((name) => [name, starts[name].join(" / ")]);
  const unknown = run.imported ? "not in the log" : "never arose";
  const rate = ([name, meaning, share]) => [[name, h("div", { class: "faint" }, meaning)], share ?? unknown];
  return panel(title,
    h("table", { class: "chart starts" }, names.map((row) => h("tr", {}, row.map(cell)))),
    disclosure(`counts-${title}`, "Counts for each hand", grid(["Hand", "Dealt / played / raised"], counts)),
    grid(["Statistic", "Share (95%)"], rates.map(rate)));
}

function holdemCharts(run) {
  return [
    faint(
      "Starting hands, with the percentage of each that the agent played. ",
      "Orange was mostly raised, and blue mostly called. A dot was never dealt."),
    h("div", { class: "across wide" }, run.strategies.map((strategy) => startingHands(run, strategy))),
  ];
}

function moveCounts({ title, actions }) {
  const total = Object.values(actions).reduce((sum, count) => sum + count, 0);
  const row = ([action, count]) => [action, withCommas(count), percent(count, total)];
  return panel(title, grid(["Move", "Times", "Share"], Object.entries(actions).map(row)));
}

function strategyView(run) {
  if (seedsOf(run).length) return seedLinks(run, "strategy", "Each seed learned its own strategy.");
  if (!run.strategies.length) return panel("Strategy", "This run has finished no hand.");
  const { style } = run.strategies[0];
  const bySituation = run.charts.length > 0 && [
    faint("Each bar has the moves made in a situation, over a test's first 1,000 hands. It opens one of them."),
    h("div", { class: "across wide" }, run.charts.map((chart) => situationChart(run, chart))),
  ];
  if (style?.chart) return [blackjackCharts(run.strategies), bySituation];
  if (style?.starts) return [bySituation, holdemCharts(run)];
  return [
    bySituation,
    faint("These are the agent's moves, less the forced ones.", !bySituation && " A chart needs a game with features."),
    h("div", { class: "across" }, run.strategies.map(moveCounts)),
  ];
}
