// Draws the view that the address names, whenever the address changes.

const PHONE_WIDTH = 760;
const SHORT_NAME = 28; // What the picker of runs has room for on a phone.

let drawn = { hash: null, page: null };

function heading(run, view) {
  if (view.whole) return h("h1", {}, data.results.title);
  const names = data.runs.map(({ listing }) => [listing.id, listing.name]);
  const picker = choice("run", "Run", names, run.listing.id, { ...LEAVE_LIST, view: view.name });
  return [
    h("h1", {}, data.runs.length > 1 ? picker : run.listing.name),
    data.runs.length > 1 && run.listing.name.length > SHORT_NAME && h("p", { class: "full-name" }, run.listing.name),
    h("p", { class: "faint subtitle" }, run.title, h("span", { class: "folder" }, ` · ${run.listing.folder}`)),
    run.house_rules && h("p", { class: "house-rules" }, run.house_rules),
  ];
}

function tabs(views, current) {
  const tab = (view) => h("a", {
    id: `tab-${view.name}`,
    href: link({ view: view.name, entry: "" }),
    "aria-current": view === current && "page",
  }, view.title);
  return views.length > 1 && h("nav", {}, views.map(tab));
}

// The Overview spells them out. Elsewhere they take one line until they are unfolded.
function notices(run, view) {
  if (view.whole) return null;
  const all = run.notices;
  const paragraphs = all.map((text) => h("p", {}, text));
  if (!all.length) return null;
  if (view.name === "overview") return h("div", { class: "notices" }, paragraphs);
  const more = all.length > 1 ? `(1 of ${all.length}) ` : "";
  return h("div", { class: "notices" }, disclosure("notices", more + all[0], paragraphs));
}

// Drawing replaces every element. This notes the focus and the list's scroll, and returns what restores them.
function keepPlace() {
  const focused = document.activeElement.dataset.focus || document.activeElement.id;
  const scrolled = document.querySelector(".hands")?.scrollTop || 0;
  return () => {
    const current = document.getElementById("current-hand");
    if (current) {
      const list = current.parentNode;
      const lowest = current.offsetTop + current.offsetHeight - list.clientHeight;
      list.scrollTop = Math.max(lowest, Math.min(scrolled, current.offsetTop));
    }
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  };
}

function missingRun(id) {
  const text = `This link is to the run ${id}, which is not in this page.`;
  return h("div", { class: "notices", role: "alert" }, h("p", {}, text));
}

// A new page starts at its top, unless Back or Forward led to one that the reader had scrolled.
function scrollAfterDrawing(isNewPage) {
  if (history.state) return returnTo(history.state);
  if (isNewPage) scrollTo(0, 0);
  document.querySelector(".wanted")?.scrollIntoView({ block: "start" });

  // On a phone each step shows the table. Elsewhere only one that would leave the reader below the replay does.
  const table = document.querySelector(".stage > .table");
  if (!table || document.activeElement.closest(".choices")) return;
  const hasLeftReplay = table.parentNode.getBoundingClientRect().bottom < innerHeight / 2;
  const { top, bottom } = table.getBoundingClientRect();
  const isCutOff = top < 0 || bottom > document.querySelector(".controls").getBoundingClientRect().top;
  if (hasLeftReplay || (innerWidth <= PHONE_WIDTH && isCutOff)) table.scrollIntoView();
}

function render() {
  if (location.hash === drawn.hash) return;
  const here = place();
  const run = runAt(here) || data.runs[0];
  const isMissing = here.run != null && !runAt(here);
  const views = VIEWS.filter((view) => (view.whole ? view.suits() : data.runs.some(view.suits)));
  const view = views.find(({ name }) => name === here.view && !isMissing) || views[0];
  const restorePlace = keepPlace();

  shortcuts.clear();
  document.querySelector("header").replaceChildren(h("div", { class: "top" }, h("div", {}, heading(run, view)), tabs(views, view)));
  document.querySelector("main").replaceChildren(
    h("div", {}, isMissing && missingRun(here.run), notices(run, view), view.draw(run)));
  restorePlace();

  const page = `${view.name} of ${run?.listing.id}`;
  scrollAfterDrawing(page !== drawn.page);
  drawn = { hash: location.hash, page };
}

function onKey(event) {
  const isLetter = event.key.length === 1;
  const act = shortcuts.get(isLetter ? event.key.toLowerCase() : event.key);
  const isTyping = isLetter && event.target.id === "run"; // The only list long enough to search by letter.
  if (!act || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  act();
}

// Left to the browser, a link would be drawn a moment later, and a quick key would act on the view before.
function onClick(event) {
  const address = event.target.closest('a[href^="#"]')?.getAttribute("href");
  if (!address || opensElsewhere(event) || event.defaultPrevented) return;
  event.preventDefault();
  goTo(address);
}

history.scrollRestoration = "manual";
addEventListener("hashchange", render);
addEventListener("click", onClick);
addEventListener("keydown", onKey);
render();
