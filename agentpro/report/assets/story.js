// The top of a learning run's Overview: what the model wrote, how its play changed, and how learning went.

const STORY_ENTRIES = 3;
const STORY_PLOT_WIDTH = 320;

function writtenEntry(run, entry) {
  const texts = Object.entries(entry.parts).filter(([, text]) => text).map(([label, text]) => [label, lines(text)]);
  const origin = entry.sources.length > 0 && ["Came from", handLinks(run, entry.sources)];
  const used = Boolean(entry.use) && ["Used in", handLinks(run, entry.use.examples)];
  return h("article", { class: "written-entry" }, pairs([...texts, origin, used].filter(Boolean)));
}

function writtenPanel(run) {
  const { policy = {}, changes } = run.learning;
  const entries = Object.values(policy).flat().filter((entry) => !entry.inherited);
  if (!entries.length) return null;
  const change = ({ action, parent_action, own_hand, parent_hand }) => h("li", {},
    handLink(run, own_hand, `${own_hand.hand}: ${action}`),
    ", where it used to ",
    handLink(run, parent_hand, parent_action));
  const all = entries.length > STORY_ENTRIES ? `All ${withCommas(entries.length)} entries` : "How it was learned";
  return panel("What was learned",
    h("div", { class: "written", tabindex: 0 }, entries.slice(0, STORY_ENTRIES).map((one) => writtenEntry(run, one))),
    changes.length > 0 && titled("Test hands that the policy changed", h("ul", {}, changes.map(change))),
    h("p", {}, h("a", { href: link({ run: data.runs.indexOf(run), view: "learning" }) }, all)));
}

function story(run) {
  if (!run.learning?.is_learner) return null;
  const { account, curve } = run.learning;
  const [shown = run] = seedsOf(run); // A pooled run has no policy or hands of its own.
  const charted = shown.strategies.filter(({ key, style }) => style?.chart && ["before", "after"].includes(key));
  return [
    h("p", {}, account.join(" ")),
    shown !== run && faint("The policy and the play below are those of its first seed."),
    h("div", { class: "across story" },
      shown.learning && writtenPanel(shown),
      charted.length > 1 && playedCharts(charted.map((one) => ({ ...one, title: `Play ${one.key} learning` }))),
      curve && panel("Progress", curvePlot(curve, STORY_PLOT_WIDTH))),
    charted.length > 1 && faint("In the charts, H is hit, S is stand, and red is a mistake. ", CHANGED_CELLS),
  ];
}
