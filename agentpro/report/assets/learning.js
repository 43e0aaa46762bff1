const GUIDELINE = ["Goal", "Strategy", "Demonstration", "Rules", "Opponents"];
const events = (run, kind) => run.events.filter((event) => event.kind === kind);

function learning(run) {
  return [
    run.too_long && faint("The policy and its history are too long for this page; see policy.json and run.db."),
    run.policy && policyPanels(run, run.policy),
    h("div", { class: "across wide" }, run.curve && learningCurve(run.curve), trials(run)),
    searchTree(run),
    rounds(run),
  ];
}

function learningCurve({ metric, training, test }) {
  const points = (list) => list.map((point) => ({ ...point, x: point.calls, y: point.mean }));
  const series = [{ name: "Unseen test deals", points: points(test), apart: true }, { name: "Training deals", points: points(training) }];
  return panel(`${metric} against model calls`, plot(series.filter((one) => one.points.length), "calls spent on learning", { dots: true }),
    faint("Bars are 95% intervals."));
}

function policyPanels(run, policy) {
  const notes = (title, list) => list.length > 0 &&
    panel(title, grid(["Text", "From"], list.map((note) => [h("span", { class: "lines" }, note.text), handLinks(run, note.sources)])));
  return [
    policy.lessons.length > 0 && panel("Lessons",
      grid(["When", "Play", "Reason", "Gain in replays (95%)", "Author", "From"], policy.lessons.map((lesson) =>
        [h("code", {}, lesson.trigger), h("b", {}, lesson.action), lesson.reason, lesson.gain ? figure(lesson.gain) : "",
          h("span", { class: "tag" }, lesson.author), handLinks(run, lesson.sources)])),
      faint("The first lesson that applies is shown to the model, which still chooses.")),
    policy.guideline && panel("Guideline and world model",
      pairs([...GUIDELINE.map((name) => [name, policy.guideline[name.toLowerCase()]]), ["From", handLinks(run, policy.guideline.sources)]])),
    notes("Memory", policy.memory),
    notes("Summaries", policy.summaries),
    policy.heuristics.length > 0 && panel("Pool of heuristics",
      grid(["", "Trigger", "Action", "Analysis", "From"], policy.heuristics.map((one, i) =>
        [i + 1, one.trigger, one.action, one.analysis, [handLinks(run, one.sources), one.success ? "won" : "not won"]]))),
  ];
}

function trials(run) {
  const all = events(run, "trial");
  const written = (list = []) => h("details", {}, h("summary", {}, list.length),
    list.map((note) => h("p", {}, note.text, " ", handLinks(run, note.sources))));
  return all.length > 0 && panel("Trials",
    grid(["Trial", "Solved", "Unsolved", "Reflections"], all.map((one) => [one.trial, one.solved, one.unsolved, written(one.reflections)])),
    faint("A retried deal has shown its cards, so these counts are not a measure of skill."));
}

function searchTree(run) {
  const all = events(run, "candidate"), best = events(run, "best").at(-1)?.node || "root";
  const attempt = (before) => (tried, number) => {
    const change = (name, text) => before[name] === text ? text : [before[name] && h("del", {}, before[name], " "), h("ins", {}, text)];
    const lines = Object.entries(tried.reflection).map(([name, text]) => [name, GUIDELINE.includes(name) ? change(name, text) : text]);
    const result = tried.replay && [`Payoff ${signed(tried.lost)}, and ${signed(tried.payoff)} in `, handLinks(run, [tried.replay])];
    return [h("h3", {}, `Revision ${number + 1}`), result ? pairs([...lines, ["Replay", result]]) : faint("The reflection was unusable."),
      calls(run, [tried.call])];
  };
  const branch = (parent, before) => h("ul", { class: "tree" }, all.filter((node) => node.parent === parent).map((node) => h("li", {},
    h("b", {}, `Candidate ${node.node} `),
    h("span", { class: "tag " + (node.verdict === "accepted" ? "good" : "") }, node.verdict + (node.node === best ? ", kept" : "")),
    node.gain && ` gain ${figure(node.gain)} on ${node.deals} dev deals,`, " from ", handLinks(run, [node.source]),
    h("details", {}, h("summary", {}, "Reflections and the policy's change"), node.attempts.map(attempt(before))),
    branch(node.node, node.attempts.at(-1)?.reflection || {}))));
  return all.length > 0 && panel("Search tree", h("b", {}, "Starting policy" + (best === "root" ? " (kept)" : "")),
    branch("root", run.first_guideline));
}

function rounds(run) {
  const all = events(run, "round");
  const proposal = (one) => [h("code", {}, one.Trigger || ""), one.Action || "", one.problem || "tested", [handLinks(run, [one.source]), calls(run, [one.call])]];
  return all.length > 0 && panel("Rounds", all.map((round) => h("details", {},
    h("summary", {}, `Round ${round.round}: ${round.lessons.length} lessons, ${round.adopted ? "adopted" : "no better, so not adopted"}`),
    h("h3", {}, "The model's proposals"), grid(["When", "Play", "Outcome", "From"], round.proposals.map(proposal)),
    h("h3", {}, "Dropped"), grid(["When", "Play", "Author", "Why"], round.dropped.map((one) =>
      [h("code", {}, one.trigger), one.action, one.author, one.verdict])))));
}
