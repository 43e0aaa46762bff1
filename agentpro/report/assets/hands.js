// The Hands view: a replay of one hand, its controls, and the list of the others.

addView({ name: "hands", title: "Hands", draw: handsView });

function chosenGroup(run, hand) {
  if (hand) return groupOf(run, hand);
  const stocked = run.groups.filter((group) => run.hands.some((one) => groupOf(run, one) === group));
  const named = (key) => stocked.find((group) => group.key === key);
  return named(place().group) || named(run.result_group) || stocked[0];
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

// The bar is fixed to the foot of the window, so its buttons are always in view and never move.
function controls({ hand, step, allCards }, listed) {
  const last = hand.moves.length;
  const stepBy = (offset) => () => adjust({ hand: hand.id, step: Math.min(last, Math.max(0, step + offset)) });
  const handBy = (offset) => () => {
    const next = listed[listed.indexOf(hand) + offset];
    if (next) visit({ ...LEAVE_HAND, hand: next.id });
  };
  const switchCards = () => adjust({ cards: allCards ? "" : "all" });
  shortcuts.set("ArrowLeft", stepBy(-1)).set("ArrowRight", stepBy(1));
  shortcuts.set("k", handBy(-1)).set("j", handBy(1));
  shortcuts.set("c", switchCards).set("p", switchPrompt);

  // A disabled button would drop the focus.
  const button = (id, text, onclick, more) => h("button", { id, onclick, ...more }, text);
  return h("div", { class: "controls" },
    button("back", "← Back", stepBy(-1), { "aria-disabled": step === 0 }),
    button("next", "Next →", stepBy(1), { "aria-disabled": step === last }),
    h("span", { class: "counter" }, `${step + 1} / ${last + 1}`),
    button("next-hand", "Next hand", handBy(1), { "aria-disabled": hand === listed.at(-1) }),
    button("cards", "All cards", switchCards, { "aria-pressed": String(allCards) }),
    button("copy", "Copy link", (event) => copyLink(event.target, { hand: hand.id, step })));
}

async function copyLink(button, changes) {
  const address = new URL(link(changes), location.href).href;
  try {
    await navigator.clipboard.writeText(address);
    button.textContent = "Copied";
  } catch {
    prompt("Copy this link:", address); // The browser keeps its clipboard from this page.
  }
}

// The moves, on one line for each stage of the hand.
function moveList(moment) {
  const { hand, marked } = moment;
  const item = (step, text, own) => {
    const target = { hand: hand.id, step };
    const onclick = (event) => {
      event.preventDefault();
      adjust(target);
    };
    const kinds = classes({ own, marked: marked.includes(step) });
    return h("a", { href: link(target), class: kinds, onclick, ...roving("current-move", step === moment.step, "step") }, text);
  };
  const stages = [];
  hand.moves.forEach((move, step) => {
    const name = hand.scenes?.[step].stage || "";
    if (stages.at(-1)?.name !== name) stages.push({ name, items: [] });
    stages.at(-1).items.push(item(step, `P${move.seat} ${moveName(hand, step)}`, move.seat === hand.seat));
  });
  stages.push({ name: "", items: [item(hand.moves.length, "The end", false)] });
  return h("section", { class: "moves" },
    stages.map(({ name, items }) => h("div", {}, Boolean(name) && h("h3", {}, name), items)),
    faint(`The moves of ${playerName(moment, hand.seat)} are in bold.`, marked.length > 0 && " ★ marks what you came for."),
    h("p", { class: "faint keys" }, "Keys: ← → step, J K next and previous hand, C all cards, P prompt."));
}
