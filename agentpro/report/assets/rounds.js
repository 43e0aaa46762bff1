// The steps of the other learners, from their stored events: tallies, rounds, trials, and a user's log.

const DRAFT_AUTHORS = { model: "The model's playbook", tally: "The tally's own rules", user: "The given playbook" };

function lessonsTable(lessons) {
  const row = ({ trigger, action, author, verdict, reason }) => [h("code", {}, trigger), action, author, verdict || reason];
  return lessons.length > 0 && grid(["When", "Play", "Author", "Why"], lessons.map(row));
}

function draftView(run, round, { author, lessons, call, problems, payoff, phase, record }, place) {
  const result = payoff == null ? "not tried" : `${amount(payoff, run.unit)} per hand on the dev deals`;
  const example = run.hands.find((hand) => phaseOf(hand) === phase);
  return h("article", { class: "entry draft" },
    h("p", {}, h("b", {}, DRAFT_AUTHORS[author]), `: ${result}. `, example && handLink(run, { hand: example.id }), " ",
      place === 0 && tag("kept", "good")),
    disclosure(`draft-${round}-${place}`, counted(lessons.length, "rule"), record ? h("pre", {}, record) : lessonsTable(lessons)),
    problems.map((problem) => h("p", { class: "caution" }, `Not read: ${problem}`)),
    call && callDisclosure(run, call));
}

function playbooksView(run, { round, drafts }) {
  const kept = drafts.length ? `${DRAFT_AUTHORS[drafts[0].author].toLowerCase()} kept` : "no playbook to keep";
  return disclosure(`round-${round}`, `Round ${round}: ${kept}, of ${counted(drafts.length, "draft")}`,
    drafts.map((draft, place) => draftView(run, round, draft, place)));
}

// A round as some stored runs have it, in which the model proposed single lessons.
function proposalsView(run, { round, adopted, lessons, dropped, proposals }) {
  const proposal = ({ Trigger, Action, problem = "tested against the simulator", source, call }) =>
    h("article", { class: "entry" },
      h("p", {}, Trigger && [h("code", {}, Trigger), `: ${Action}. `], "From ", handLink(run, { hand: source }), `; ${problem}.`),
      callDisclosure(run, call));
  const outcome = adopted ? `${counted(lessons.length, "lesson")} kept` : "no change, as its playbook did worse";
  return disclosure(`round-${round}`, `Round ${round}: ${outcome}`,
    lessons.length > 0 && titled("Its playbook", lessonsTable(lessons)),
    proposals.length > 0 && titled("The model's proposals", proposals.map(proposal)),
    dropped.length > 0 && titled("Dropped or retired", lessonsTable(dropped)));
}

function talliesPanel(tallies) {
  const tally = ({ hands, text }, index) => disclosure(`tally-${index}`, `After ${counted(hands, "hand")}`, h("pre", {}, text));
  return panel("Tallies", tallies.map(tally));
}

function trialsPanel(run, trials) {
  const entry = ({ text, sources }) => entryView(run, { record: { text }, sources: sources.map((hand) => ({ hand })) });
  const written = ({ trial, reflections = [] }, index) => reflections.length > 0 &&
    disclosure(`trial-${index}`, `${counted(reflections.length, "reflection")} after trial ${trial}`, reflections.map(entry));
  const row = ({ trial, solved, unsolved }) => [trial, solved, unsolved];
  return panel("Trials",
    grid(["Trial", "Deals won so far", "Not yet won"], trials.map(row)),
    faint("A retried deal has shown its cards, so these counts are not a measure of skill."),
    trials.map(written));
}

function logPanel(events) {
  const event = ({ kind, ...details }) => h("article", { class: "entry" },
    h("h3", {}, kind),
    pairs(Object.entries(details).map(([name, text]) => [name, lines(text)])));
  return panel("The learner's log", disclosure("events", counted(events.length, "event"), events.map(event)));
}

function historyPanels(run, { search, steps: { trial = [], playbooks = [], round = [], tally = [] }, log }) {
  const rounds = [...playbooks.map((one) => playbooksView(run, one)), ...round.map((one) => proposalsView(run, one))];
  return [
    search && searchPanel(run, search),
    trial.length > 0 && trialsPanel(run, trial),
    rounds.length > 0 && panel("Rounds", rounds),
    tally.length > 0 && talliesPanel(tally),
    log.length > 0 && logPanel(log),
  ];
}
