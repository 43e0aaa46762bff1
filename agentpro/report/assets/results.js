// The Results view of several runs: the dot plots, the curves, and then one table for each question.

addView({ name: "results", title: "Results", whole: true, suits: () => data.results, draw: resultsView });

const FEW_NOTES = 3;
const FEW_PAIRS = 6;
const FEW_CURVES = 2;

// A long list of notes is folded, but for its warnings.
function tableNotes(id, notes) {
  const isWarning = (note) => note.startsWith("(!)");
  const note = (text) => h("p", { class: isWarning(text) ? "caution" : "faint" }, text);
  if (notes.length <= FEW_NOTES) return notes.map(note);
  return disclosure(id, `${counted(notes.length, "note")}${notes.some(isWarning) ? " (!)" : ""}`, notes.map(note));
}

// The letters of a cell's notes. Each shows its note when it is pointed at.
function noteMarks({ marks }, notes) {
  const own = notes.filter((note) => marks.split(",").some((mark) => note.startsWith(`[${mark}] `)));
  return Boolean(marks) && h("sup", { title: own.join("\n") }, marks);
}

function tablePanel({ header, rows, caption, notes }) {
  const cell = (printed) => {
    const value = h(printed.bold ? "b" : "span", {}, printed.value);
    return [
      printed.link ? h("a", { class: "figure", href: printed.link }, value) : value,
      noteMarks(printed, notes),
      Boolean(printed.interval) && [" ", h("span", { class: "faint whole" }, `(${printed.interval})`)],
    ];
  };
  return h("section", { class: "question" },
    h("p", {}, caption),
    grid(header, rows.map((row) => row.map(cell))),
    notes.map((note) => h("p", { class: note.startsWith("(!)") ? "caution" : "faint" }, note)));
}

function dotsPanel(dots) {
  return h("section", { class: "opening" },
    Boolean(dots.title) && h("h2", {}, dots.title),
    dotPlot(dots),
    tableNotes(`notes-${dots.title}`, dots.notes));
}

function verdictsPanel({ header, rows, notes }) {
  const row = ([first, second, gap, by, deals, verdict]) => [
    runLink(runNamed(first), "overview"),
    runLink(runNamed(second), "overview"),
    gap,
    by,
    deals,
    h("span", { class: classes({ good: verdict === "better", bad: verdict === "worse" }) }, verdict),
  ];
  const table = rows.length > 0 && grid(header, rows.map(row));
  return panel("Which is better",
    rows.length > FEW_PAIRS ? disclosure("pairs", `All ${rows.length} pairs`, table) : table,
    tableNotes("verdict-notes", notes));
}

function diagnosticsPanel({ header, rows, notes }) {
  const row = ([name, ...cells]) => {
    const run = runNamed(name);
    const label = h("div", { class: "run-name" },
      runLink(run, "overview"),
      run.notices.length > 0 && " (!)",
      h("div", { class: "faint" }, run.listing.folder));
    return [label, ...cells];
  };
  return panel("Diagnostics",
    disclosure("diagnostics", "Every score, count and cost of each run",
      grid(header, rows.map(row)),
      notes.map((note) => faint(note))));
}

function resultsView() {
  const { dots, curves, tables, verdicts, diagnostics } = data.results;
  const names = [...new Set(curves.flatMap(({ lines }) => Object.keys(lines)))];
  const curve = (one) => panel(["Learning curves", one.title].filter(Boolean).join(": "), curvePlot(one, names));
  const across = (panels) => h("div", { class: "across panels" }, panels);
  const further = curves.slice(FEW_CURVES); // Unfolded, those of many games would bury the tables.
  return [
    across(dots.map(dotsPanel)),
    across(curves.slice(0, FEW_CURVES).map(curve)),
    further.length > 0 && h("section", {},
      disclosure("curves", counted(further.length, "more learning curve"), across(further.map(curve)))),
    tables.map(tablePanel),
    verdicts && verdictsPanel(verdicts),
    diagnostics && diagnosticsPanel(diagnostics),
  ];
}
