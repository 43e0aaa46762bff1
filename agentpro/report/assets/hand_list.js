// The list of hands beside a replay.

// Only the current item of a long list is a Tab stop, and it takes over the focus from the others.
function roving(name, isCurrent, kind) {
  if (isCurrent) return { id: name, "aria-current": kind };
  return { "data-focus": name, tabindex: -1 };
}

const RESULT_SIGNS = { won: 1, drew: 0, lost: -1 };

function handRemark(hand) {
  if (ownFallbacks(hand).length) return "fallback";
  if (opponentFallbacks(hand).length) return "opponent's fallback";
  return hand.regret ? `cost ${costText(hand.regret)}` : "";
}

function handRow(hand, isCurrent) {
  const href = link({ ...LEAVE_HAND, hand: hand.id });
  const onclick = (event) => {
    if (opensElsewhere(event)) return;
    event.preventDefault();
    goTo(href);
    scrollTo(0, 0); // On a narrow screen the list is below the replay.
  };
  return h("a", { href, onclick, ...roving("current-hand", isCurrent, "true") },
    h("span", {}, hand.id),
    h("span", { class: "faint" }, handRemark(hand)),
    h("span", { class: `whole ${tone(RESULT_SIGNS[hand.result])}` }, signed(payoff(hand))));
}

// Only what can match is offered.
function listChoices(run, group) {
  const { only = "", sort = "" } = place();
  const hands = handsOf(run, group);
  const useful = [...FILTERS].filter(([, filter]) => hands.some((hand) => filter.size(hand) > 0));
  const offered = new Map(useful);
  if (filterNamed(run, only)) offered.set(only, filterNamed(run, only));

  const groups = groupsWithHands(run).map((one) => [one.key, one.title]);
  const filters = [["", "All hands"], ...[...offered].map(([name, filter]) => [name, filter.title])];
  const orders = [["", "In order"], ...useful.map(([name, filter]) => [name, filter.order])];
  const inGroup = { ...LEAVE_HAND, group: group.key };
  return h("div", { class: "choices" },
    groups.length > 1 && choice("group", "Phase", groups, group.key, LEAVE_HAND),
    choice("only", "Filter", filters, only, inGroup),
    choice("sort", "Sort", orders, sort, inGroup));
}

function leftOutOfList(run, group, listed) {
  const use = group.key === run.result_group && entryNamed(run, place().only)?.entry.use;
  return Boolean(use) && use.hands > listed.length && h("p", { class: "caution" },
    `Only ${withCommas(listed.length)} of the ${counted(use.hands, "hand")} that used it are in this page. `,
    "The page keeps the first hands and the worst, so those left out went better on the whole.");
}

function handList(run, group, listed, current) {
  const onkeydown = (event) => {
    const key = { ArrowDown: "j", ArrowUp: "k" }[event.key];
    if (!key) return;
    event.preventDefault();
    shortcuts.get(key)?.();
  };
  return h("section", { class: "list" },
    listChoices(run, group),
    h("div", { class: "hands", onkeydown }, listed.map((hand) => handRow(hand, hand === current))),
    faint(`${withCommas(listed.length)} of ${counted(group.hands, "hand")}, in ${run.unit}.`),
    leftOutOfList(run, group, listed),
    disclosure("which-hands", "Which hands are here?", faint(data.which_hands)));
}
