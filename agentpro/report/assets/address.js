// The address holds all that is on show, so that any view can be linked to and Back returns to it.

const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

// Two runs with the same settings, in folders of the same name, have one id. The later one gets a number.
data.runs.forEach(({ listing }, number) => {
  listing.ownId = listing.id;
  if (data.runs.findIndex((run) => run.listing.id === listing.id) < number) listing.id += `~${number}`;
});

// The run that an address names by its id. One that names none means the first.
const runAt = ({ run }) => (run == null ? data.runs[0] : data.runs.find(({ listing }) => listing.id === run));

// The address with those changes. An empty value takes its name out.
// It always names its run, so that it means the same hand after the page has been written again.
function link(changes) {
  const here = runAt(place()) ? place() : {};
  const entries = Object.entries({ run: data.runs[0]?.listing.id, ...here, ...changes });
  return "#" + new URLSearchParams(entries.filter(([, value]) => value !== "" && value != null));
}

// Changes that leave a hand, a list of hands, and a run.
const LEAVE_HAND = { hand: "", step: "", mark: "" };
const LEAVE_LIST = { ...LEAVE_HAND, group: "", only: "", sort: "", entry: "" };

const opensElsewhere = (click) => click.ctrlKey || click.metaKey || click.shiftKey || click.altKey;

const allOf = (selector) => [...document.querySelectorAll(selector)];

// What Back restores: the scroll of the window and of each pane, and which link had the focus.
function readersPlace() {
  const panes = allOf(".pane").map((pane) => pane.scrollTop);
  return { scroll: scrollY, panes, focus: allOf("main a").indexOf(document.activeElement) };
}

function returnTo({ scroll, panes, focus }) {
  allOf(".pane").forEach((pane, index) => (pane.scrollTop = panes[index]));
  allOf("main a")[focus]?.focus({ preventScroll: true });
  scrollTo(0, scroll);
}

// These draw at once, so that a key held down never acts on the view before.
function goTo(address) {
  if (address === location.hash) return;
  history.replaceState(readersPlace(), "");
  location.hash = address;
  render();
}

const visit = (changes) => goTo(link(changes));

// A change too small for Back to stop at, such as a step within a hand.
function adjust(changes) {
  location.replace(link(changes));
  render();
}

// A drop-down list for one name in the address. `also` has the changes that go with any choice.
function choice(name, label, options, chosen, also) {
  const onchange = (event) => visit({ ...also, [name]: event.target.value });
  const option = ([value, text]) => h("option", { value, selected: value === chosen }, text);
  return h("select", { id: name, "aria-label": label, onchange }, options.map(option));
}
