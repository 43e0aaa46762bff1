// The page's tabs. To add one, call addView in a script of its own, and list that script in page.html.

const VIEWS = [];

// name: what the address calls it. title: its tab.
// draw(run): its content. It may fill `shortcuts`.
// suits(run): whether a run has anything for it. The tab is there if any run of the page has.
// whole: whether it is about all the runs together.
function addView(view) {
  VIEWS.push({ suits: () => true, whole: false, ...view });
}

// By key, what it does in the view on show.
const shortcuts = new Map();
