const SUITS = { c: ["♣", "clubs"], d: ["♦", "diamonds"], h: ["♥", "hearts"], s: ["♠", "spades"] };

function card(code) {
  if (!code) return h("div", { class: code === "" ? "card slot" : "card back" });
  const rank = code[0].replace("T", "10"), [sign, suit] = SUITS[code[1]];
  return h("div", { class: "card face" + ("dh".includes(code[1]) ? " red" : ""), role: "img", "aria-label": `${rank} of ${suit}` },
    h("b", {}, rank), h("i", {}, sign + "\ufe0e"));
}
const cards = (codes) => h("div", { class: "cards" }, codes.map(card));

function seatName(run, hand, seat) {
  const name = [run.summary.agent, ...run.summary.opponents].at(seat - hand.seat) || "";
  return `P${seat} ${name.split("@")[0]}` + (seat === hand.seat ? " (agent)" : "");
}

function seatBox(run, hand, step, seat, { shown, detail, puck, folded }) {
  const decision = hand.decisions[step], acting = decision?.seat === seat;
  return h("div", { class: "seat" + (acting ? " acting" : "") + (folded ? " folded" : "") },
    h("div", {}, seatName(run, hand, seat), puck ? h("span", { class: "puck" }, puck) : null),
    cards(shown),
    h("div", {}, detail),
    h("div", { class: "said" }, acting ? decision.action : decision ? "" : signed(hand.payoffs[seat])));
}

function holdemTable(run, hand, step, all) {
  const { holes, board, small_blind } = hand.cards, frame = hand.frames[step], seats = holes.length;
  const showdown = step === hand.decisions.length && frame.live.length > 1;
  const box = (seat) => {
    const live = frame.live.includes(seat), open = all || seat === hand.seat || (showdown && live);
    const position = (seat - small_blind + seats) % seats;
    return seatBox(run, hand, step, seat, {
      shown: open && holes[seat].length ? holes[seat] : [null, null],
      detail: live ? `${frame.chips[seat]} in the pot` : "folded",
      puck: [seats === 2 ? "D SB" : "SB", "BB"][position] || (position === seats - 1 && "D"),
      folded: !live,
    });
  };
  return h("div", { class: "felt" },
    h("div", { class: "row" }, holes.slice(1).map((_, i) => box((hand.seat + 1 + i) % seats))),
    h("div", {}, cards([0, 1, 2, 3, 4].map((i) => (i < frame.board && board[i]) || "")),
      h("b", {}, `Pot: ${frame.chips.reduce((sum, chips) => sum + chips)} chips`)),
    h("div", { class: "row" }, box(hand.seat)));
}

function total(codes) {
  const hard = codes.reduce((sum, code) => sum + (code[0] === "A" ? 1 : Number(code[0]) || 10), 0);
  return hard <= 11 && codes.some((code) => code[0] === "A") ? `soft ${hard + 10}` : hard > 21 ? `${hard}, bust` : `${hard}`;
}

function blackjackTable(run, hand, step, all) {
  const { hands, dealer } = hand.cards, over = step === hand.decisions.length;
  const dealers = over ? dealer : [all ? dealer[0] : null, dealer[1]];
  const boxes = hands.map((held, seat) => {
    const hits = hand.decisions.slice(0, step).filter((made) => made.seat === seat && made.action === "hit").length;
    return seatBox(run, hand, step, seat, { shown: held.slice(0, 2 + hits), detail: total(held.slice(0, 2 + hits)) });
  });
  return h("div", { class: "felt" },
    h("div", { class: "row" }, h("div", { class: "seat" }, "Dealer", cards(dealers), total(dealers.filter(Boolean)))),
    h("div", { class: "row" }, boxes));
}

function textTable(run, hand, step, all) {
  const decision = hand.decisions[step];
  if (!decision) return h("pre", {}, all ? hand.revealed : hand.outcome);
  const seen = (all || decision.seat === hand.seat) && decision.situation;
  return h("pre", {}, seen || `${seatName(run, hand, decision.seat)} is to move.`, `\n\n▶ ${decision.action}`);
}

const cardTable = (run, hand, step, all) =>
  (hand.frames ? holdemTable : hand.cards.dealer ? blackjackTable : textTable)(run, hand, step, all);
