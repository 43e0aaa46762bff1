// Agent-Pro's search tree.

const PIECE_TAGS = { same: "span", removed: "del", added: "ins" };

function guidelineChanges(changes) {
  const piece = ([kind, text]) => h(PIECE_TAGS[kind], {}, text);
  return pairs(Object.entries(changes).map(([label, pieces]) => [label, lines(pieces.map(piece))]));
}

function partingsView(run, { dev_hands, parted, partings }) {
  const row = (parting) => [
    lines(parting.situation),
    handLink(run, parting.parent_hand, parting.parent_action),
    handLink(run, parting.own_hand, parting.action),
  ];
  return [
    h("p", {}, `It played otherwise than its parent in ${withCommas(parted)} of ${counted(dev_hands, "dev hand")}.`),
    partings.length > 0 && grid(["For example", "Its parent", "The candidate"], partings.map(row)),
  ];
}

function rewriteView(run, { reflection, lost, payoff, replay, call, steps }, index) {
  return [
    h("h3", {}, `Rewrite ${index + 1}`),
    pairs(Object.entries(reflection).map(([label, text]) => [label, lines(text)])),
    !reflection.Strategy && h("p", {}, "The reply held no usable guideline."),
    replay && h("p", {},
      `The lost deal paid ${signed(lost)}, and ${signed(payoff)} when played again. `, handLink(run, { hand: replay })),
    [...steps, { title: "the guideline", call }].map((step) => callDisclosure(run, step.call, step.title)),
  ];
}

function candidateOrigin(run, { reflected_on = "loss", source, attempts }) {
  const hand = handLink(run, { hand: source });
  if (reflected_on === "loss") return ["Written after losing ", hand];
  if (reflected_on === "nothing") return "Written without seeing a hand";
  return ["Written from a tally", attempts[0]?.reflection.Reasons && [", and from its own review of ", hand]];
}

function candidateView(run, search, candidate) {
  const { node: name, parent, verdict, reason, changes, attempts: rewrites } = candidate;
  const isKept = name === search.kept;
  const parentTitle = parent === "root" ? "the starting policy" : `candidate ${parent}`;
  const title = `What it changed from ${parentTitle}`;
  const change = [guidelineChanges(changes), candidate.dev_hands > 0 && partingsView(run, candidate)];
  const hasGuideline = Object.keys(changes).length > 0;
  return h("li", { class: classes({ kept: isKept }) },
    h("b", {}, `Candidate ${name} `),
    tag(isKept ? "kept" : verdict, verdict === "accepted" ? "good" : ""),
    h("p", {}, candidateOrigin(run, candidate), ". ", reason),
    isKept ? titled(title, change) : hasGuideline && disclosure(`change-${name}`, title, change),
    rewrites.length > 0 && disclosure(`rewrites-${name}`, counted(rewrites.length, "reflection"),
      rewrites.map((rewrite, index) => rewriteView(run, rewrite, index))),
    branch(run, search, name));
}

function branch(run, search, parent) {
  const children = search.candidates.filter((candidate) => candidate.parent === parent);
  const items = children.map((child) => candidateView(run, search, child));
  return items.length > 0 && h("ul", { class: "tree" }, items);
}

function searchPanel(run, search) {
  return panel("Search tree",
    h("p", {}, search.reason, " ", search.ending),
    h("b", {}, "Starting policy"),
    branch(run, search, "root"));
}
