// What lay behind one move of a replay, and how the hand ended.

const FEW_LESSONS = 3;
const UNDESCRIBED_MOVE = "a hidden move";

const titled = (title, ...children) => [h("h3", {}, title), children];
const isOpen = ({ hand, move, allCards }) => move.seat === hand.seat || allCards;

// A move's name, with anything that came of it at once, such as a drawn card that was played.
function moveName(moment, step) {
  const { scenes, moves } = moment.hand;
  return moveAsSeen(moment, step, scenes?.[step + 1].last_move || moves[step].action);
}

// A move that the other seats were not told is marked, and an opponent's is kept back like its cards.
// It need not have been face down: an env's moves are told only if it declares them public.
function moveAsSeen({ hand, allCards }, step, name) {
  const { seat, told_as } = hand.moves[step];
  if (!told_as) return name;
  if (seat === hand.seat || allCards) return `${name} (not told to the others)`;
  return told_as === UNDESCRIBED_MOVE ? "a move not told to the agent" : told_as;
}

function fallbackNote({ hand, group, move }) {
  if (move.seat !== hand.seat) return "This opponent's fallback: it gave no usable answer.";
  if (group.player.startsWith("playbook")) return "A fallback: no lesson applied.";
  return "The agent's fallback: it gave no usable answer.";
}

function grade({ run, move }) {
  if (!move.cost) return h("p", { class: "good" }, "The optimal move.");
  if (!isMistake(move.cost)) return h("p", {}, `As good as the optimal move: it cost ${costText(move.cost)} ${run.unit}.`);
  return h("p", { class: "bad" }, `A mistake: it cost ${costText(move.cost)} ${run.unit} against optimal play.`);
}

function lessonsShown({ run, move }) {
  const items = move.lessons.map((text) => h("li", {}, entryLink(run, run.pool[text])));
  const list = h("ul", {}, items);
  const heeded = move.advised === move.action ? "It followed the lesson." : "It did not follow the lesson.";
  return titled("Lessons shown",
    items.length > FEW_LESSONS ? disclosure("lessons-shown", `All ${items.length}`, list) : list,
    move.advised && !move.fallback && faint(heeded));
}

function reasoning(moment) {
  const { run, hand, move } = moment;
  return [
    move.cost != null && grade(moment),
    move.beliefs && titled("Forecasts", beliefsGrid(move.beliefs)),
    Object.entries(move.notes || {}).map(([label, text]) => titled(label, lines(text))),
    move.lessons && lessonsShown(moment),
    hand.scenes && move.situation != null && titled("What it saw", lines(run.pool[move.situation])),
    move.calls && h("p", {}, h("button", { id: "to-prompt", onclick: showPrompt }, "Read the prompt ↓")),
  ];
}

function decisionPanel(moment) {
  const { hand, step, move } = moment;
  const hasSecrets = move.situation != null;
  return panel(`${playerName(moment, move.seat)}: ${moveName(moment, step)}`,
    move.fallback && h("p", { class: "bad" }, fallbackNote(moment)),
    move.forced && faint("The only legal move."),
    move.seat !== hand.seat && faint("An opponent's move."),
    isOpen(moment) ? reasoning(moment) : hasSecrets && faint("Show all cards to read what it saw and thought."));
}

function endingPanel(moment) {
  const { run, hand, allCards } = moment;
  const seats = [...hand.payoffs.keys()];
  const { winners } = hand;
  const hasWinner = winners.length > 0 && winners.length < seats.length;
  const winnerNames = winners.map((seat) => playerName(moment, seat)).join(" and ");
  const scores = Object.entries(hand.scores).map(([title, score]) => [title, `${Number(score.toFixed(3))}`]);
  return panel("The end",
    hasWinner && h("p", {}, h("b", {}, `${winnerNames} won.`)),
    pairs([...seats.map((seat) => [playerName(moment, seat), amount(hand.payoffs[seat], run.unit)]), ...scores]),
    hand.scenes && titled("What happened", lines(allCards ? hand.revealed : hand.outcome)),
    hand.match_notes && titled("Its notes after this hand", lines(hand.match_notes)));
}

function showPrompt() {
  const toggle = document.getElementById("prompt");
  if (!toggle.parentNode.open) toggle.click();
  toggle.focus({ preventScroll: true });
  toggle.scrollIntoView();
}

function switchPrompt() {
  const toggle = document.getElementById("prompt");
  if (toggle.parentNode.open) toggle.click();
  else showPrompt();
}

// It is there at every step, so that it keeps its place, its state and the focus.
function promptPanel(moment) {
  const { run, move } = moment;
  let content = faint(run.imported ? "The log holds no prompts." : "No model was called at this step.");
  if (move?.calls && isOpen(moment)) content = move.calls.map((key) => callView(run, key));
  else if (move?.calls) content = faint("Show all cards to read this opponent's prompt.");
  return h("section", { class: "exchange" }, disclosure("prompt", "Exact prompt and reply", content));
}
