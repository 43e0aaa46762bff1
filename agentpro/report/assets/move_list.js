// The moves of a replay, on one line for each stage of the hand.

function moveItem({ hand, marked, step: current }, step, text) {
  const target = { hand: hand.id, step };
  const onclick = (event) => {
    event.preventDefault();
    adjust(target);
  };
  const kinds = classes({ own: hand.moves[step]?.seat === hand.seat, marked: marked.includes(step) });
  const focus = roving("current-move", step === current, "step");
  return h("a", { href: link(target), class: kinds, onclick, ...focus }, text);
}

function moveList(moment) {
  const { hand, marked } = moment;
  const stages = [];
  hand.moves.forEach((move, step) => {
    const name = hand.scenes?.[step].stage;
    if (!stages.length || stages.at(-1).name !== name) stages.push({ name, items: [] });
    stages.at(-1).items.push(moveItem(moment, step, `P${move.seat} ${moveName(moment, step)}`));
  });
  return h("section", { class: "moves" },
    stages.map(({ name, items }) => h("div", {}, name && h("h3", {}, name), items)),
    moveItem(moment, hand.moves.length, "The end"),
    faint(
      hand.payoffs.length > 1 && `The moves of ${playerName(moment, hand.seat)} are in bold.`,
      marked.length > 0 && " ★ marks the decision that the link or the filter is about."),
    h("p", { class: "faint keys" }, "Keys: ← → step, J K next and previous hand, C all cards, P prompt."));
}
