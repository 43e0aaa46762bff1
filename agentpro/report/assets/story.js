// The top of a learning run's Overview: the verdict, what the model saw and wrote, and how its play changed.

const STORY_ENTRIES = 36;

function writtenEntry(run, entry) {
  const { trigger, action, author, text } = entry.record;
  if (author) return h("p", { class: "rule-line" }, h("code", {}, trigger), " → ", h("b", {}, action));
  const facts = [...(text ? [] : entryTexts(entry)), entrySources(run, entry)].filter(Boolean);
  return h("article", { class: "written-entry" }, text && lines(text), pairs(facts));
}

function writtenPanel(run) {
  const { policy = {}, story: { policy_title, changes } } = run.learning;
  const entries = Object.values(policy).flat().filter((entry) => !entry.inherited);
  if (!entries.length) return null;
  const change = ({ action, parent_action, own_hand, parent_hand }) => h("li", {},
    handLink(run, own_hand, `${own_hand.hand}: ${action}`),
    ", where it used to ",
    handLink(run, parent_hand, parent_action));
  const all = entries.length > STORY_ENTRIES ? `All ${withCommas(entries.length)} entries` : "How it was learned";
  return panel(policy_title,
    h("div", { class: "pane", tabindex: 0 },
      entries.slice(0, STORY_ENTRIES).map((one) => writtenEntry(run, one)),
      changes.length > 0 && titled("Test hands that the policy changed", h("ul", {}, changes.map(change)))),
    h("p", {}, h("a", { href: link({ run: run.listing.id, view: "learning" }) }, all)));
}

function evidencePanel(run, { title, text, call }) {
  const href = link({ run: run.listing.id, view: "learning", entry: "prompt" });
  return panel(title,
    h("pre", { class: "pane evidence", tabindex: 0 }, text),
    call && h("p", {}, h("a", { href }, "The exact prompt and reply")));
}

// Blackjack's two charts, cut down to the totals at which the usual move changed.
function changedCharts(before, after) {
  const changed = after.style.chart.filter((cell) => hasChanged(cell, before.style.chart));
  const wanted = changed.length ? changed : after.style.chart.filter((cell) => cell.cost > NO_COST);
  const keeps = (total, soft) => wanted.some((cell) => cell.total === total && cell.soft === soft);
  const side = (title, { style }, earlier) =>
    h("div", {}, h("h3", {}, title), blackjackChart(style.chart, (cell) => playedCell(cell, earlier), limitOf(style), keeps));
  return panel("Play before and after",
    faint("H is hit and S is stand, by the dealer's up card. Red is a mistake. ",
      changed.length ? "A frame is a change; totals with none are left out." : "No usual move changed."),
    h("div", { class: "pane sides" }, side("Before", before), side("After", after, before.style.chart)));
}

function playPanel(run) {
  const [before, after] = ["before", "after"].map((key) => run.strategies.find((one) => one.key === key));
  if (before?.style?.chart && after) return changedCharts(before, after);
  return run.charts.length > 0 && situationChart(run, run.charts[0], true);
}

function story(run) {
  const { verdict, findings, tests } = run.learning.story;
  const seeds = seedsOf(run);
  const [shown = run] = seeds; // A pooled run has no policy or hands of its own.
  const { evidence } = shown.learning.story;
  const finding = ([title, text]) => h("p", { class: "finding" }, h("b", {}, `${title}: `), text, ".");
  const seedLink = (seed) => [h("span", { class: "whole" }, runLink(seed, "overview", seed.listing.name.split(", ").at(-1))), " "];
  return [
    h("div", { class: "summing-up" },
      verdict && h("p", { class: "verdict" }, verdict),
      h("div", { class: "findings" },
        h("p", { class: classes({ headline: true, faint: verdict }) }, run.overview.headline),
        Object.entries(findings).map(finding),
        run.habits.filter(({ example }) => !example).map(({ text }) => h("p", { class: "finding" }, text)),
        seeds.length > 0 && h("p", { class: "finding" }, "Below is the first seed. Each has the same: ", seeds.map(seedLink))),
      tests && dotPlot(tests)),
    h("div", { class: "story" }, evidence && evidencePanel(shown, evidence), writtenPanel(shown), playPanel(shown)),
    h("p", {}, run.learning.account.join(" ")),
  ];
}
