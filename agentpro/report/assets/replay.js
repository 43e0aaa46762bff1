const payoff = (hand) => hand.payoffs[hand.seat];
const fallbacks = (hand) => hand.decisions.filter((made) => made.fallback).length;
const phaseOf = (hand) => hand.id.split("/")[0];
const BADNESS = new Map([["loss", (hand) => -payoff(hand)], ["mistake", (hand) => hand.regret || 0], ["fallback", fallbacks]]);

function listedHands(run) {
  const { only, sort, phase } = place(), keeps = BADNESS.get(only), rank = BADNESS.get(sort) || (() => 0);
  const aside = (hand) => phaseOf(hand) !== run.summary.phase;
  return run.hands
    .filter((hand) => (!keeps || keeps(hand) > 0) && (!phase || phaseOf(hand) === phase))
    .sort((a, b) => rank(b) - rank(a) || aside(a) - aside(b) || a.id.localeCompare(b.id, "en", { numeric: true }));
}

function replay(run) {
  const listed = listedHands(run), here = place();
  const hand = here.hand ? run.hands.find((one) => one.id === here.hand) : listed[0];
  const list = handList(run, listed, hand);
  if (!hand) return h("div", { class: "replay" }, list, panel("", here.hand ? "That hand is not in this page." : "No hand matches."));

  const last = hand.decisions.length, step = Math.min(last, Math.max(0, parseInt(here.step) || 0)), all = here.cards === "all";
  const stepTo = (number) => go({ hand: hand.id, step: Math.min(last, Math.max(0, number)) });
  const neighbour = (offset) => go({ hand: (listed[listed.indexOf(hand) + offset] || hand).id, step: "" });
  const switchCards = () => go({ cards: all ? "" : "all" });
  shortcuts = new Map([
    ["ArrowRight", () => stepTo(step + 1)], ["ArrowLeft", () => stepTo(step - 1)], ["Home", () => stepTo(0)],
    ["End", () => stepTo(last)], ["ArrowDown", () => neighbour(1)], ["ArrowUp", () => neighbour(-1)], ["c", switchCards],
  ]);
  const moves = [...hand.decisions.map((made) => `P${made.seat} ${made.action}`), "end"].map((text, number) =>
    h("a", { href: link({ hand: hand.id, step: number }), "aria-current": number === step && "step" }, text));
  return h("div", { class: "replay" }, list,
    panel(`Hand ${hand.id}`,
      cardTable(run, hand, step, all),
      h("div", { class: "bar" },
        h("button", { id: "back", onclick: () => stepTo(step - 1), disabled: step === 0 }, "← Back"),
        h("button", { id: "next", onclick: () => stepTo(step + 1), disabled: step === last }, "Next →"),
        h("button", { id: "cards", onclick: switchCards }, all ? "Show the agent's view" : "Show all cards"),
        h("a", { href: link({ hand: hand.id, step }) }, "Link")),
      h("div", { class: "moves" }, moves),
      faint("Keys: ← → step, ↑ ↓ hand, C cards.")),
    step === last ? ending(run, hand, all) : reasoning(run, hand, hand.decisions[step], all));
}

function handList(run, listed, current) {
  const phases = [...new Set(run.hands.map(phaseOf))], anew = { hand: "", step: "" };
  const row = (hand) => h("a", { href: link({ hand: hand.id, step: "" }), "aria-current": hand === current && "true" },
    hand.id,
    h("span", { class: "faint" }, fallbacks(hand) ? "fallback" : hand.regret ? `cost ${hand.regret.toFixed(2)}` : ""),
    h("span", { class: tone(payoff(hand)) }, signed(payoff(hand))));
  return panel("",
    h("div", { class: "bar" },
      phases.length > 1 && choice("phase", "Phase", [["", "All phases"], ...phases.map((phase) => [phase, phase])], anew),
      choice("only", "Filter", [["", "All hands"], ["loss", "Losses"], ["mistake", "Mistakes"], ["fallback", "Fallbacks"]], anew),
      choice("sort", "Sort", [["", "In order"], ["loss", "By loss"], ["mistake", "By mistake"], ["fallback", "By fallbacks"]], anew)),
    h("div", { class: "hands" }, listed.map(row)),
    h("details", { class: "faint" }, h("summary", {}, "Which hands are here?"), data.rule));
}

function reasoning(run, hand, made, all) {
  const title = `${seatName(run, hand, made.seat)}: ${made.action}`;
  if (made.seat !== hand.seat && !all) {
    return panel(title, made.situation ? faint("Show all cards to read what this seat saw and thought.") : null);
  }
  const part = (name, text) => [h("h3", {}, name), h("div", { class: "lines" }, text)];
  return panel(title,
    made.fallback && h("p", { class: "bad" }, "A fallback: there was no usable answer."),
    made.forced && faint("The only legal move."),
    made.cost != null && h("p", { class: made.cost ? "bad" : "good" },
      made.cost ? `This cost ${made.cost.toFixed(3)} ${run.summary.unit} against optimal play.` : "The optimal move."),
    Object.entries(made.notes || {}).map(([name, text]) => part(name, text)),
    made.lessons && part("Lessons used", made.lessons.join("\n")),
    made.situation && Object.keys(hand.cards).length > 0 && part("What it saw", made.situation),
    h("p"), calls(run, made.calls || []));
}

function ending(run, hand, all) {
  const scores = [["Payoff", payoff(hand)], ["Luck-adjusted", hand.adjusted_payoff], ["Regret", hand.regret]];
  return panel("The end",
    pairs(scores.filter(([, value]) => value != null).map(([name, value]) => [name, `${signed(value)} ${run.summary.unit}`])),
    Object.keys(hand.cards).length > 0 && h("p", { class: "lines" }, all ? hand.revealed : hand.outcome));
}
