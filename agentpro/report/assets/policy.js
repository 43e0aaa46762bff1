// A policy's entries: what each says, where it came from, and where it was used.

const POLICY_PARTS = {
  instructions: { title: "Instructions", note: "They are in every prompt of the test." },
  guideline: { title: "Guideline and world model", note: "It is in every prompt of the test." },
  memory: { title: "Memory", note: "It is in every prompt of the test, as far as it fits." },
  summaries: { title: "Summaries", note: "They are in every prompt of the test, as far as they fit." },
  points: { title: "Playbook", note: "It is in every prompt of the test, as far as it fits." },
  lessons: { title: "Lessons", each: "Lesson", note: "At each decision, the first that applies is shown." },
  heuristics: { title: "Pool of heuristics", each: "Heuristic", note: "Some are picked for each hand." },
};
// The fields of an entry that are shown, in order, with their labels.
const ENTRY_LABELS = {
  strategy: "Strategy", goal: "Goal", demonstration: "Demonstration", rules: "Rules", opponents: "Opponents",
  number: "Point", text: "Text", helpful: "Found helpful", harmful: "Found harmful",
  trigger: "When", action: "Do", among: "Among", analysis: "Analysis", reason: "Reason", author: "Author",
  gain: "Measured gain",
};
const GAIN_CAVEAT =
  "“Gain over before” sets the hands in which an entry was shown against the same deals before learning. " +
  "All of the policy was at work in them, so it hints at an entry's worth and does not prove it.";

// The lessons and heuristics, each with a name for the address, such as "lessons-3", and a title.
function namedEntries(run) {
  run.namedEntries ??= ["lessons", "heuristics"].flatMap((part) =>
    (run.learning?.policy?.[part] || []).map((entry, index) => ({
      entry,
      name: `${part}-${index + 1}`,
      title: `${POLICY_PARTS[part].each} ${index + 1}`,
    })));
  return run.namedEntries;
}

// The first of them for which `keyOf` gives that key. A policy may have thousands, so they are indexed.
function lookUp(run, index, keyOf, key) {
  run[index] ??= new Map(namedEntries(run).map((named) => [keyOf(named), named]).reverse());
  return run[index].get(key);
}

const entryNamed = (run, name) => lookUp(run, "entriesByName", (named) => named.name, name);

// A link to the entry with that headline, if the final policy has it.
function entryLink(run, headline) {
  const named = lookUp(run, "entriesByHeadline", ({ entry }) => entry.headline, headline);
  return named ? h("a", { href: link({ view: "learning", entry: named.name }) }, headline) : headline;
}

function entryTexts({ record }) {
  const filled = Object.keys(ENTRY_LABELS).filter((name) => String(record[name] ?? ""));
  return filled.map((name) => [ENTRY_LABELS[name], lines([record[name]].flat().join(", "))]);
}

function entrySources(run, { sources, inherited, origin }) {
  if (inherited) return ["Came from", [tag("inherited"), " from the policy that this run was given."]];
  return (origin || sources.length > 0) && ["Came from", [origin, " ", handLinks(run, sources)]];
}

function entryUse(run, { use }, name) {
  if (!use) return [["Used", "In no hand of the test."]];
  const followed = use.followed == null ? "" : `, and followed in ${withCommas(use.followed)}`;
  const tested = run.hands.filter((hand) => phaseOf(hand) === run.result_group);
  const inPage = tested.filter(filterNamed(run, name).size).length;
  const href = link({ ...LEAVE_LIST, view: "hands", group: run.result_group, only: name });
  return [
    ["Used", [
      `Shown in ${counted(use.decisions, "decision")} of ${counted(use.hands, "hand")}${followed}. `,
      h("a", { href }, inPage < use.hands ? `List the ${withCommas(inPage)} that are in this page` : "List these hands"),
    ]],
    ["Examples", handLinks(run, use.examples)],
    [`${run.learning.score} in them`, use.result],
    use.change && ["Gain over before", use.change],
  ];
}

function entryView(run, entry) {
  const named = lookUp(run, "entriesByItself", (one) => one.entry, entry);
  const texts = entryTexts(entry);
  const facts = [entrySources(run, entry), ...(named ? entryUse(run, entry, named.name) : [])].filter(Boolean);
  const isWanted = Boolean(named) && named.name === place().entry;
  return h("article", { class: classes({ entry: true, wanted: isWanted, split: named }) },
    named && h("h3", {}, named.title),
    named ? [pairs(texts), pairs(facts)] : pairs([...texts, ...facts]));
}

function policyPanel(run, part, entries) {
  const { title, note } = POLICY_PARTS[part];
  return panel(title,
    faint(note, " ", entries.some((entry) => entry.use?.change) && GAIN_CAVEAT),
    entries.map((entry) => entryView(run, entry)));
}
