let shortcuts = new Map();

function render() {
  const here = place(), run = data.runs[Number(here.run)] || data.runs[0], several = data.runs.length > 1;
  const learned = run.curve || run.policy || run.too_long;
  const views = [
    several && ["comparison", comparison],
    ["overview", overview],
    ["hands", replay],
    (run.phases[0]?.chart || run.phases[0]?.starts) && ["strategy", strategy],
    learned && ["learning", learning],
  ].filter(Boolean);
  const [shown, view] = views.find(([name]) => name === here.view) || views[0], together = shown === "comparison";
  const focused = document.activeElement.id, scrolled = document.querySelector(".hands")?.scrollTop || 0;
  const names = data.runs.map((one, number) => [String(number || ""), one.name]);

  shortcuts = new Map();
  document.querySelector("header").replaceChildren(h("div", {},
    h("h1", {}, together ? `${data.runs.length} runs` : several ? choice("run", "Run", names, { hand: "", step: "", phase: "" }) : run.name),
    !together && faint(run.title),
    h("nav", {}, views.map(([name]) =>
      h("a", { href: link({ view: name }), "aria-current": name === shown && "page" }, name[0].toUpperCase() + name.slice(1))))));
  document.querySelector("main").replaceChildren(h("div", {},
    !together && run.summary.warnings.map((warning) => h("p", { class: "warning" }, warning)), view(run)));

  const list = document.querySelector(".hands"), current = list?.querySelector("[aria-current]");
  if (current) list.scrollTop = Math.max(Math.min(scrolled, current.offsetTop), current.offsetTop + current.offsetHeight - list.clientHeight);
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

addEventListener("hashchange", render);
addEventListener("keydown", (event) => {
  const act = shortcuts.get(event.key.length === 1 ? event.key.toLowerCase() : event.key);
  const choosing = event.target.tagName === "SELECT" && !["ArrowLeft", "ArrowRight"].includes(event.key);
  if (!act || choosing || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  act();
  render(); // At once, so that a key held down never acts on the view before.
});
render();
