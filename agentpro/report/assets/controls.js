// The buttons and keys of a replay.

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
