// The steps of the other learners: grounded reflection's rounds, Reflexion's trials, and a user's events.

function changesTable(title, changes) {
  const row = ({ trigger, action, author, reason }) => [h("code", {}, trigger), action, author, reason];
  return changes.length > 0 && titled(title, grid(["When", "Play", "Author", "Why"], changes.map(row)));
}

function proposalView(run, { trigger, action, outcome, source, call }) {
  const lesson = Boolean(trigger) && [h("code", {}, trigger), `: ${action}. `];
  return h("article", { class: "entry" },
    h("p", {}, lesson, "From ", handLink(run, source), `; ${outcome}.`),
    callDisclosure(run, call));
}

function roundView(run, { number, adopted, kept, added, retired, proposals, dropped }) {
  const change = `${counted(added.length, "lesson")} added, ${retired.length} retired, ${kept} kept`;
  const title = adopted ? `Round ${number}: ${change}` : `Round ${number}: no change, as its playbook did worse`;
  return disclosure(`round-${number}`, title,
    changesTable(adopted ? "Added" : "It would have added", added),
    changesTable(adopted ? "Retired" : "It would have retired", retired),
    proposals.length > 0 && titled("The model's proposals", proposals.map((proposal) => proposalView(run, proposal))),
    changesTable("Drafts that were dropped", dropped));
}

function roundsPanel(run, rounds) {
  return panel("Rounds", rounds.map((round) => roundView(run, round)));
}

function trialsPanel(run, trials) {
  const written = ({ number, reflections }) => reflections.length > 0 &&
    disclosure(`trial-${number}`, `${counted(reflections.length, "reflection")} after trial ${number}`,
      reflections.map((entry) => entryView(run, entry)));
  const row = ({ number, solved, unsolved }) => [number, solved, unsolved];
  return panel("Trials",
    grid(["Trial", "Deals won so far", "Not yet won"], trials.map(row)),
    faint("A retried deal has shown its cards, so these counts are not a measure of skill."),
    trials.map(written));
}

function eventsPanel(events) {
  const event = ({ kind, ...details }) => h("article", { class: "entry" },
    h("h3", {}, kind),
    pairs(Object.entries(details).map(([name, text]) => [name, lines(text)])));
  return panel("The learner's log", disclosure("events", counted(events.length, "event"), events.map(event)));
}
