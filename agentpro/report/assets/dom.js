// Every string reaches the page as a text node, never as HTML.
const data = JSON.parse(document.getElementById("data").textContent);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return element;
}
const h = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const panel = (title, ...children) => h("section", {}, title ? h("h2", {}, title) : null, children);
const faint = (...text) => h("p", { class: "faint" }, text);
const signed = (value, digits = 3) => (value > 0 ? "+" : "") + Number(value.toFixed(digits));
const tone = (value) => (value > 0 ? "good" : value < 0 ? "bad" : "");
const fixed = (value) => (value > 0 ? "+" : "") + value.toFixed(2);
const figure = (e) => fixed(e.mean) + (e.low == null ? "" : ` (${fixed(e.low)} to ${fixed(e.high)})`);
const pairs = (entries) => h("dl", {}, entries.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]));

function grid(header, rows) {
  const line = (cells) => h("tr", {}, cells.map((cell, i) => h("td", { "data-title": header[i] }, h("div", {}, stacked(cell)))));
  return h("div", { class: "scroll" }, h("table", { class: header.length > 3 && "many" },
    h("tr", {}, header.map((title) => h("th", {}, title))), rows.map(line)));
}

// A figure such as "+1.2 (+0.9 to +1.5)" goes on two lines, which never break.
function stacked(cell) {
  const parts = typeof cell === "string" && cell.match(/^([-+\d.%]+) \((.{1,40})\)$/);
  return parts ? [parts[1], h("div", { class: "faint whole" }, parts[2])] : cell;
}

// The address holds all that is on show, so that any view can be linked to.
const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
function link(changes) {
  return "#" + new URLSearchParams(Object.entries({ ...place(), ...changes }).filter(([, value]) => value));
}
const go = (changes) => location.replace(link(changes));

function choice(name, label, options, also = {}) {
  const chosen = place()[name] || "";
  return h(
    "select",
    { id: name, "aria-label": label, onchange: (event) => go({ [name]: event.target.value, ...also }) },
    options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );
}

function handLinks(run, ids) {
  return ids.map((id) => [
    run.hands.some((hand) => hand.id === id)
      ? h("a", { class: "whole", href: link({ view: "hands", hand: id, step: "", only: "", phase: "" }) }, id)
      : h("span", { class: "faint" }, id),
    " ",
  ]);
}

function calls(run, keys) {
  const shown = keys.map((key) => {
    const call = run.calls[key];
    if (!call) return faint(`Call ${key} is not in this page; run.db has it.`);
    return [
      call.messages.map(([role, text]) => [h("h3", {}, role), h("pre", {}, run.texts[text])]),
      call.reasoning ? [h("h3", {}, "Reasoning"), h("pre", {}, call.reasoning)] : null,
      h("h3", {}, `Reply (${call.purpose})`),
      h("pre", {}, call.reply),
      call.problem ? h("p", { class: "bad" }, `Not used: ${call.problem}.`) : null,
      faint(call.model),
    ];
  });
  return keys.length ? h("details", {}, h("summary", {}, "Exact prompt and raw replies"), shown) : null;
}
