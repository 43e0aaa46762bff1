// The Hands view: a replay of one hand, its controls, and the list of the others.

addView({ name: "hands", title: "Hands", draw: handsView });

function chosenGroup(run, hand) {
  if (hand) return groupOf(run, hand);
  const groups = groupsWithHands(run);
  const named = (key) => groups.find((group) => group.key === key);
  return named(place().group) || named(run.result_group) || groups[0];
}

function handsView(run) {
  if (seedsOf(run).length) return seedLinks(run, "hands", "Each seed has its own hands.");
  const here = place();
  const named = findHand(run, here.hand);
  const group = chosenGroup(run, named);
  if (!group) {
    const played = run.groups.some((one) => one.hands);
    return panel("Hands", played ? notInThisPage(run, "Its hands are") : "This run has finished no hand.");
  }

  const listed = listedHands(run, group);
  const hand = here.hand ? named : listed[0];
  const missing = here.hand ? notInThisPage(run, `Hand ${here.hand} is`) : "No hand in this page matches.";
  return h("div", { class: "replay" },
    hand ? replay(momentOf(run, group, hand), listed) : panel("No hand to show", missing),
    handList(run, group, listed, hand));
}

function momentOf(run, group, hand) {
  const here = place();
  const marked = markedSteps(run, hand);
  const wanted = here.step ? parseInt(here.step) || 0 : marked[0] || 0;
  const step = Math.min(hand.moves.length, Math.max(0, wanted));
  return { run, group, hand, step, marked, move: hand.moves[step], allCards: here.cards === "all" };
}

function replay(moment, listed) {
  const { hand, group, move } = moment;
  const table = h("section", { class: "table" },
    h("h2", {}, `Hand ${hand.id}`),
    Boolean(group.note) && h("p", { class: "faint played-by" }, group.note),
    felt(moment));
  return h("div", { class: "stage" },
    controls(moment, listed),
    table,
    h("div", { class: "decision" }, move ? decisionPanel(moment) : endingPanel(moment)),
    promptPanel(moment),
    moveList(moment));
}
