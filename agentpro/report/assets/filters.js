// Ways to pick and order a run's hands.

const payoff = (hand) => hand.payoffs[hand.seat];
const phaseOf = (hand) => hand.id.slice(0, hand.id.lastIndexOf("/"));
const groupOf = (run, hand) => run.groups.find((group) => group.phases.includes(phaseOf(hand)));
const handsOf = (run, group) => run.hands.filter((hand) => group.phases.includes(phaseOf(hand)));
const groupsWithHands = (run) => run.groups.filter((group) => handsOf(run, group).length > 0);

// The steps of a hand at which the agent's move, or an opponent's, passes a test.
function stepsWhere(hand, test, own = true) {
  const passes = (move) => (move.seat === hand.seat) === own && test(move);
  return [...hand.moves.keys()].filter((step) => passes(hand.moves[step]));
}

const ownFallbacks = (hand) => stepsWhere(hand, (move) => move.fallback);
const opponentFallbacks = (hand) => stepsWhere(hand, (move) => move.fallback, false);

function mistakes(hand) {
  return stepsWhere(hand, (move) => isMistake(move.cost)).sort((a, b) => hand.moves[b].cost - hand.moves[a].cost);
}

// A filter keeps the hands whose `size` is above zero. `steps` are the decisions that it is about.
const FILTERS = new Map([
  ["loss", { title: "Losses", order: "By loss", size: (hand) => hand.loss, steps: () => [] }],
  ["mistake", { title: "Mistakes", order: "By mistake", size: (hand) => mistakes(hand).length && hand.regret, steps: mistakes }],
  ["fallback", countingFilter("Fallbacks", ownFallbacks)],
  ["opponent-fallback", countingFilter("Opponents' fallbacks", opponentFallbacks)],
]);

function countingFilter(title, steps) {
  return { title, order: `By ${title.toLowerCase()}`, size: (hand) => steps(hand).length, steps };
}

// The filter with that name: one of the above, or the hands that used an entry such as "lessons-3".
function filterNamed(run, name = "") {
  const used = entryNamed(run, name);
  if (!used) return FILTERS.get(name);
  const uses = (move) => move.lessons?.some((text) => run.pool[text] === used.entry.headline);
  return countingFilter(`Used ${used.title.toLowerCase()}`, (hand) => stepsWhere(hand, uses));
}

// The hands of one group, as the address filters and orders them.
function listedHands(run, group) {
  const { only, sort } = place();
  const filter = filterNamed(run, only);
  const size = FILTERS.get(sort)?.size || (() => 0);
  return handsOf(run, group)
    .filter((hand) => !filter || filter.size(hand) > 0)
    .sort((a, b) => size(b) - size(a) || a.id.localeCompare(b.id, "en", { numeric: true }));
}

// The decisions that the reader came for: the one that a link named, or those of the filter or order.
function markedSteps(run, hand) {
  const { mark, only, sort } = place();
  if (mark) return [Number(mark)];
  return [only, sort].flatMap((name) => filterNamed(run, name)?.steps(hand) || []);
}
