// Play by situation: a bar of the moves that were made, before and after learning.

const MOVE_COLOURS = { fold: "--grey", check: "--fourth", call: "--accent", raise: "--second", hit: "--accent", stand: "--second" };
const FEW_SITUATIONS = 17;
const ROOM_FOR_A_NAME = 0.3; // As a share of the bar.

const commonest = ({ moves }) => Object.keys(moves)[0];

function moveColours({ rows }) {
  const moves = [...new Set(Object.values(rows).flat().flatMap((bar) => Object.keys(bar.moves)))].sort();
  const spare = SERIES_COLOURS.filter((colour) => !moves.some((move) => MOVE_COLOURS[move] === colour));
  const colour = (move, index) => (Object.hasOwn(MOVE_COLOURS, move) ? MOVE_COLOURS[move] : spare[index % spare.length]);
  return new Map(moves.map((move, index) => [move, colour(move, index)]));
}

function movesBar(run, { moves, example }, colours) {
  const counts = Object.entries(moves).sort();
  const total = counts.reduce((sum, [, count]) => sum + count, 0);
  if (!total) return h("span", { class: "faint" }, "never met");
  const part = ([move, count]) =>
    h("span", { style: `flex: ${count}; ${wash(colours.get(move), 0.38)}` }, count >= ROOM_FOR_A_NAME * total && move);
  const title = counts.map(([move, count]) => `${move}: ${count} of ${total}`).join("\n");
  const bar = h("span", { class: "bar", title }, counts.map(part));
  return example && findHand(run, example.hand) ? handLink(run, example, bar) : bar;
}

// With `briefly`, a long chart keeps only the situations in which the usual move changed.
function situationChart(run, chart, briefly = false) {
  const colours = moveColours(chart);
  const [before, after] = ["Before learning", "After learning"].map((title) => chart.columns.indexOf(title));
  const hasChanged = ([, bars]) =>
    Math.min(before, after) >= 0 && new Set([bars[before], bars[after]].map(commonest).filter(Boolean)).size > 1;
  const all = Object.entries(chart.rows);
  const shown = briefly && all.length > FEW_SITUATIONS && all.some(hasChanged) ? all.filter(hasChanged) : all;
  const row = (entry) => h("tr", { class: classes({ changed: hasChanged(entry) }) },
    h("th", {}, entry[0]),
    entry[1].map((bar) => h("td", {}, movesBar(run, bar, colours))));
  const key = ([move, colour]) => h("span", {}, h("i", { style: wash(colour, 0.6) }), move);
  return panel(chart.title,
    h("div", { class: "key" },
      [...colours].map(key),
      all.some(hasChanged) && h("span", { class: "faint" }, "▸ the usual move changed"),
      shown.length < all.length && h("span", { class: "faint" }, `${all.length - shown.length} others did not`)),
    h("div", { class: "pane" }, h("table", { class: "situations" },
      h("tr", {}, h("th"), chart.columns.map((title) => h("th", {}, title.replace(" learning", "")))),
      shown.map(row))));
}

function habitsView(habits, run) {
  const habit = ({ text, example }) =>
    h("p", { class: "habit" }, text, example && [" See ", handLink(run, example), "."]);
  return habits.map(habit);
}
