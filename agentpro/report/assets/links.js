// Links to runs, hands and decisions.

const runNamed = (name) => data.runs.find((run) => run.listing.name === name);
const seedsOf = (run) => data.runs.filter((other) => other.listing.pooled_in === run.listing.id);
const findHand = (run, id) => (run.handsById ??= new Map(run.hands.map((hand) => [hand.id, hand]))).get(id);

function runLink(run, view, text = run.listing.name) {
  const href = link({ ...LEAVE_LIST, run: run.listing.id, view });
  return h("a", { href }, text);
}

// For a pooled run, links to the same view of each of its seeds.
function seedLinks(run, view, text) {
  const seeds = seedsOf(run);
  const item = (seed) => h("li", {}, runLink(seed, view));
  return seeds.length > 0 && panel("Seeds", h("p", {}, text), h("ul", {}, seeds.map(item)));
}

// Says where to find what did not fit in this page.
function notInThisPage(run, what) {
  const { own_page, folder } = run.listing;
  if (!own_page) {
    const command = data.results ? "report" : "export";
    return faint(`${what} not in this page. See `, h("code", {}, `agentpro ${command} ${folder}`), ".");
  }
  const href = own_page + link({ run: run.listing.ownId });
  return faint(`${what} not in this page. `, h("a", { href }, "Open this run's own page"), ".");
}

// The agent's costliest decision, or else its first.
function keyStep(hand) {
  const own = hand.moves.filter((move) => move.seat === hand.seat && !move.forced);
  const [costliest] = own.sort((a, b) => (b.cost || 0) - (a.cost || 0));
  return Math.max(0, hand.moves.indexOf(costliest));
}

// A link that opens a hand at a decision, and marks that decision.
function handLink(run, { hand: id, step }, text = id) {
  const hand = findHand(run, id);
  if (!hand) return h("span", { class: "faint", title: "This hand is not in the page." }, text);
  const marked = step ?? keyStep(hand);
  const href = link({ ...LEAVE_LIST, run: run.listing.id, view: "hands", hand: id, step: marked, mark: marked });
  return h("a", { class: "whole", href }, text);
}

const handLinks = (run, targets) => targets.map((target) => [handLink(run, target), " "]);
