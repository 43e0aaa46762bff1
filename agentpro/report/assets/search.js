// Agent-Pro's search tree.

const PIECE_TAGS = { same: "span", removed: "del", added: "ins" };

function guidelineChanges(changes) {
  const piece = ([kind, text]) => h(PIECE_TAGS[kind], {}, text);
  return pairs(Object.entries(changes).map(([label, pieces]) => [label, lines(pieces.map(piece))]));
}

function partingsView(run, { disagreement, partings }) {
  const row = (parting) => [
    lines(parting.situation),
    handLink(run, parting.parent_hand, parting.parent_action),
    handLink(run, parting.own_hand, parting.action),
  ];
  return [
    h("p", {}, disagreement),
    partings.length > 0 && grid(["For example", "Its parent", "The candidate"], partings.map(row)),
  ];
}

function rewriteView(run, { parts, result, replay, call }, index) {
  return [
    h("h3", {}, `Rewrite ${index + 1}`),
    pairs(Object.entries(parts).map(([label, text]) => [label, lines(text)])),
    h("p", {}, result, " ", replay && handLink(run, replay)),
    callDisclosure(run, call),
  ];
}

function candidateView(run, search, candidate) {
  const { name, parent, verdict, reason, source, changes, rewrites } = candidate;
  const isKept = name === search.kept;
  const parentTitle = parent === "root" ? "the starting policy" : `candidate ${parent}`;
  const title = `What it changed from ${parentTitle}`;
  const change = [guidelineChanges(changes), candidate.disagreement && partingsView(run, candidate)];
  const hasGuideline = Object.keys(changes).length > 0;
  return h("li", { class: classes({ kept: isKept }) },
    h("b", {}, `Candidate ${name} `),
    tag(isKept ? "kept" : verdict, verdict === "accepted" ? "good" : ""),
    h("p", {}, candidate.origin, source && handLink(run, source), ". ", reason),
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
