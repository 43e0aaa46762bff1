// Draws the view that the address names, whenever the address changes.

let drawn = { hash: null, page: null };

function heading(run, view) {
  if (view.whole) return h("h1", {}, counted(data.comparison.results.rows.length, "run"));
  const names = data.runs.map((one, number) => [String(number), one.listing.name]);
  const picker = choice("run", "Run", names, String(data.runs.indexOf(run)), { ...LEAVE_LIST, view: view.name });
  return [
    h("h1", {}, data.runs.length > 1 ? picker : run.listing.name),
    data.runs.length > 1 && h("p", { class: "full-name" }, run.listing.name),
    h("p", { class: "faint subtitle" }, `${run.title} · ${run.listing.folder}`),
  ];
}

function tabs(views, current) {
  const tab = (view) => h("a", {
    id: `tab-${view.name}`,
    href: link({ view: view.name, entry: "" }),
    "aria-current": view === current && "page",
  }, view.title);
  return h("nav", {}, views.map(tab));
}

// The Overview spells them out. Elsewhere they take one line until they are unfolded.
function notices(run, view) {
  const all = [run.origin, ...run.warnings].filter(Boolean);
  const paragraphs = all.map((text) => h("p", {}, text));
  if (view.whole || !all.length) return null;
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

function missingRun(shown) {
  const text = `This link is to a run that is not in this page. Here is ${shown.listing.name} instead.`;
  return h("div", { class: "notices", role: "alert" }, h("p", {}, text));
}

// A new page starts at its top, unless Back or Forward led to one that the reader had scrolled.
function scrollAfterDrawing(isNewPage) {
  const remembered = history.state?.scroll;
  if (remembered != null) return scrollTo(0, remembered);
  // A step with a shorter prompt would leave the reader below the replay.
  const stage = document.querySelector(".stage");
  const hasLeftReplay = stage && stage.getBoundingClientRect().bottom < innerHeight / 2;
  if (isNewPage || (hasLeftReplay && !document.activeElement.closest(".choices"))) scrollTo(0, 0);
  document.querySelector(".wanted")?.scrollIntoView({ block: "center" });
}

function render() {
  if (location.hash === drawn.hash) return;
  const here = place();
  const named = data.runs[Number(here.run ?? 0)];
  const run = named || data.runs[0];
  const views = VIEWS.filter((view) => data.runs.some(view.suits));
  const view = views.find(({ name }) => name === here.view) || views[0];
  const restorePlace = keepPlace();

  shortcuts.clear();
  document.querySelector("header").replaceChildren(h("div", {}, heading(run, view), tabs(views, view)));
  document.querySelector("main").replaceChildren(
    h("div", {}, !named && missingRun(run), notices(run, view), view.draw(run)));
  restorePlace();

  const page = `${view.name} of ${run.listing.name}`;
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
