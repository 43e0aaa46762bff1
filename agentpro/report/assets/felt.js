// The card table. It draws any game's scenes, and knows no game.
// A `moment` is { run, hand, group, step, move, allCards }. At the end of the hand there is no move.

const SUITS = { c: ["♣", "clubs"], d: ["♦", "diamonds"], h: ["♥", "hearts"], s: ["♠", "spades"] };
const TILE_COLOURS = /^(red|green|blue|yellow) | as (red|green|blue|yellow)$/;
const FEW_CARDS = 5;

function cardFace(code) {
  if (!/^[2-9TJQKA][cdhs]?$/.test(code)) {
    const [, first, last] = code.match(TILE_COLOURS) || [];
    return h("div", { class: `card face tile ${first || last || ""}` }, code);
  }
  const rank = code[0].replace("T", "10");
  const [sign, suit] = SUITS[code[1]] || [];
  const red = suit === "diamonds" || suit === "hearts";
  const name = suit ? `${rank} of ${suit}` : rank;
  return h("div", { class: classes({ card: true, face: true, red }), role: "img", "aria-label": name },
    h("b", {}, rank),
    sign && h("i", {}, sign + "\ufe0e"));
}

function cardRow({ cards = [], hidden = 0, empty = 0 }, seesAll) {
  const card = (code, index) => {
    const isFaceUp = code && (seesAll || index >= hidden); // An empty code is a card that nobody knows.
    return isFaceUp ? cardFace(code) : h("div", { class: "card back" });
  };
  const slots = Array.from({ length: empty }, () => h("div", { class: "card slot" }));
  return h("div", { class: classes({ cards: true, small: cards.length > FEW_CARDS }) }, cards.map(card), slots);
}

// An opponent keeps its number, as in the Overview and the tables, whichever seat it has in this hand.
function playerName({ hand, group }, seat) {
  const number = (seat - hand.seat + hand.payoffs.length) % hand.payoffs.length;
  const short = ([group.player, ...group.opponents][number] || "").split("@")[0];
  if (short === `P${seat}`) return short;
  if (number > 0) return `P${seat} ${short} (opponent ${number})`;
  return `P${seat} ${short}${group.by_agent ? " (agent)" : ""}`;
}

const badge = (text) => text && h("span", { class: "badge" }, text);

function seatBox(moment, seat, spot = {}) {
  const { run, hand, step, move, allCards } = moment;
  const own = seat === hand.seat;
  const acting = move?.seat === seat;
  const said = move ? acting && moveAsSeen(moment, step, move.action) : amount(hand.payoffs[seat], run.unit);
  return h("div", { class: classes({ seat: true, own, acting, folded: spot.folded }) },
    h("div", {}, playerName(moment, seat), badge(spot.badge)),
    cardRow(spot, own || allCards),
    h("div", {}, spot.folded && "folded, ", spot.caption),
    h("div", { class: "said" }, said));
}

function pile(spot, allCards) {
  return h("div", { class: "pile" }, badge(spot.badge), cardRow(spot, allCards), h("b", {}, spot.caption));
}

// For a game that is not drawn: what the acting seat saw or, where that is secret, what the agent did.
function tableInWords(moment) {
  const { run, hand, step, move, allCards } = moment;
  const sheet = (title, text) => h("div", { class: "sheet" }, h("h3", {}, title), lines(text));
  if (!move) return sheet("The end", allCards ? hand.revealed : hand.outcome);
  const seen = (one) => one.situation != null && (one.seat === hand.seat || (one === move && allCards));
  const latest = hand.moves.slice(0, step + 1).findLast(seen);
  if (latest === move) return sheet(`What ${playerName(moment, move.seat)} sees`, run.pool[move.situation]);
  if (latest) return sheet("What the agent last saw", run.pool[latest.situation]);
  const first = hand.moves.find(seen);
  return first && sheet("What the agent will see at its first turn", run.pool[first.situation]);
}

function felt(moment) {
  const { run, hand, step, allCards } = moment;
  const scene = hand.scenes?.[step];
  const seats = hand.payoffs.length;
  const box = (seat) => seatBox(moment, seat, scene && run.pool[scene.seats[seat]]);
  const others = Array.from({ length: seats - 1 }, (_, offset) => (hand.seat + 1 + offset) % seats);
  const middle = scene ? scene.middle.map((spot) => pile(run.pool[spot], allCards)) : tableInWords(moment);
  return h("div", { class: "felt" },
    others.length > 0 && h("div", { class: "row" }, others.map(box)),
    h("div", { class: "row" }, middle),
    h("div", { class: "row" }, box(hand.seat)));
}
