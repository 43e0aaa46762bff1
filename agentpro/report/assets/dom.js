// Building blocks. Every string reaches the page as a text node, never as HTML.

const data = JSON.parse(document.getElementById("data").textContent);

// Children and attributes that are false, null or undefined are left out, so `test && child` works.
const isShown = (value) => value !== false && value != null;

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (isShown(value)) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter(isShown));
  return element;
}

function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

// The names whose value is true, as a class attribute.
function classes(flags) {
  return Object.keys(flags).filter((name) => flags[name]).join(" ");
}

const panel = (title, ...children) => h("section", {}, h("h2", {}, title), children);
const faint = (...children) => h("p", { class: "faint" }, children);
const tag = (text, kind = "") => h("span", { class: `tag ${kind}` }, text);
const lines = (...children) => h("div", { class: "lines" }, children);

function pairs(entries) {
  return h("dl", {}, entries.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]));
}

// A table. One with many columns becomes a list of cards on a narrow screen.
function grid(header, rows) {
  const cell = (content, column) => h("td", { "data-title": header[column] }, h("div", {}, stacked(content)));
  const table = h("table", { class: classes({ many: header.length > 3 }) },
    h("tr", {}, header.map((title) => h("th", {}, title))),
    rows.map((row) => h("tr", {}, row.map(cell))));
  return h("div", { class: "scroll" }, table);
}

// A figure such as "+1.2 (+0.9 to +1.5)" goes on two lines, neither of which breaks.
function stacked(content) {
  const figure = typeof content === "string" && content.match(/^([-+\d.,%]+)(?: \((.{1,40})\))?$/);
  if (!figure) return content;
  const [, value, interval] = figure;
  return [h("div", { class: "whole" }, value), interval && h("div", { class: "faint whole" }, interval)];
}

const openDisclosures = new Set();

// Content that the reader can unfold. It stays unfolded when the page is drawn again.
function disclosure(id, title, ...children) {
  const onclick = (event) => {
    if (event.currentTarget.parentNode.open) openDisclosures.delete(id);
    else openDisclosures.add(id);
  };
  return h("details", { open: openDisclosures.has(id) }, h("summary", { id, onclick }, title), children);
}
