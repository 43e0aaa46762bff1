const wash = (colour, strength) => `background: color-mix(in srgb, var(${colour}) ${Math.round(strength)}%, transparent)`;
const span = (first, last) => Array.from({ length: last - first + 1 }, (_, i) => first + i);

function blackjackChart(title, cells) {
  const row = (soft) => (sum) => h("tr", {}, h("th", {}, `${soft ? "soft" : "hard"} ${sum}`), span(2, 11).map((up) => {
    const cell = cells.find((one) => one.total === sum && one.soft === soft && one.up_card === up);
    if (!cell) return h("td", { class: "faint" }, "·");
    return h("td", {
      class: cell.hit >= 0.5 ? "hit" : "stand",
      style: cell.cost > 0 && wash("--bad", 22 + 55 * Math.min(1, cell.cost / 0.5)),
      title: `Hit ${Math.round(100 * cell.hit)}% of ${cell.asked}; mean cost ${cell.cost.toFixed(3)}`,
    }, cell.hit >= 0.5 ? "H" : "S");
  }));
  return panel(title, h("table", { class: "chart" },
    h("tr", {}, h("th"), span(2, 11).map((up) => h("th", {}, up === 11 ? "A" : up))),
    span(4, 21).map(row(false)), span(12, 21).map(row(true))));
}

function startingHands(phase) {
  const ranks = [..."AKQJT98765432"];
  const cell = (y, x) => {
    const name = ranks[Math.min(x, y)] + ranks[Math.max(x, y)] + (x === y ? "" : x > y ? "s" : "o");
    const [dealt, played, raised] = phase.starts[name] || [0, 0, 0];
    return h("td", {
      style: dealt ? wash(raised * 2 > played ? "--second" : "--accent", 6 + (58 * played) / dealt) : "opacity:.3",
      title: `Dealt ${dealt}, played ${played}, raised ${raised}`,
    }, name);
  };
  return panel(phase.title,
    h("table", { class: "chart starts" }, ranks.map((_, y) => h("tr", {}, ranks.map((_, x) => cell(y, x))))),
    grid(["Statistic", "Share (95%)"], phase.rates.map(([name, meaning, value]) =>
      [[name, h("div", { class: "faint" }, meaning)], value])));
}

function strategy(run) {
  const phases = run.phases.filter((phase) => phase.phase !== "playbook");
  if (phases[0].chart) {
    return [
      faint("The usual move at each total and dealer's up card: H hits, S stands. The redder, the more it cost. A dot was never met."),
      h("div", { class: "across" }, phases.map((phase) => blackjackChart(run.curve ? phase.title : "Agent", phase.chart)),
        blackjackChart("Optimal, for a typical hand", phases[0].optimal)),
    ];
  }
  return [
    faint("Starting hands: the deeper the colour, the more often played; orange was mostly raised, blue mostly called. Faded ones were never dealt."),
    h("div", { class: "across wide" }, phases.map(startingHands)),
  ];
}
