// Line plots and dot plots.

const SERIES_COLOURS = ["--accent", "--second", "--third", "--good", "--bad", "--fourth", "--ink", "--grey"];
const seriesColour = (index) => `var(${SERIES_COLOURS[index % SERIES_COLOURS.length]})`;
const PLOT = { height: 270, left: 72, right: 26, top: 22, bottom: 226 };

// An axis that spans zero and the values, with round ticks. `at` gives a value's place on it.
function axis(values, from, to, smallestStep = 0) {
  const least = Math.min(0, ...values);
  const most = Math.max(0, ...values);
  const roughStep = Math.max(smallestStep, (most - least || 1) / 5);
  const power = 10 ** Math.floor(Math.log10(roughStep));
  const step = power * [1, 2, 5, 10].find((size) => size * power >= roughStep);
  const first = Math.floor(least / step);
  const last = Math.max(first + 1, Math.ceil(most / step));
  const ticks = Array.from({ length: last - first + 1 }, (_, index) => (first + index) * step);
  return { ticks, at: (value) => from + ((value / step - first) / (last - first)) * (to - from) };
}

function tickText(tick) {
  const notation = Math.abs(tick) >= 10000 ? "compact" : "standard";
  return (tick || 0).toLocaleString("en", { notation, maximumSignificantDigits: 4 });
}

function plotAxes(x, y, width, xTitle, yTitle) {
  const right = width - PLOT.right;
  const rule = (tick) => [
    svg("line", { class: tick ? "rule" : "zero", x1: PLOT.left, x2: right, y1: y.at(tick), y2: y.at(tick) }),
    svg("text", { x: PLOT.left - 8, y: y.at(tick) + 4, "text-anchor": "end" }, tickText(tick)),
  ];
  const centred = (attributes, text) => svg("text", { ...attributes, "text-anchor": "middle" }, text);
  return [
    y.ticks.map(rule),
    x.ticks.map((tick) => centred({ x: x.at(tick), y: PLOT.bottom + 19 }, tickText(tick))),
    centred({ x: (PLOT.left + right) / 2, y: PLOT.height - 5 }, xTitle),
    centred({ transform: `translate(13 ${PLOT.height / 2}) rotate(-90)` }, yTitle),
  ];
}

function plotSeries({ points, joined = true, dots = false, dashed = false }, stroke, x, y) {
  const path = points.map((point) => `${x.at(point.x)},${y.at(point.y)}`).join(" ");
  const dot = (point) => {
    const [cx, cy] = [x.at(point.x), y.at(point.y)];
    const label = { x: cx + (point.x ? -7 : 7), y: cy - 7, "text-anchor": point.x ? "end" : "start" };
    return [
      point.low != null && svg("line", { x1: cx, x2: cx, y1: y.at(point.low), y2: y.at(point.high), stroke }),
      svg("circle", { cx, cy, r: 4, fill: stroke }),
      point.label && svg("text", label, point.label),
    ];
  };
  return [
    joined && svg("polyline", { points: path, fill: "none", stroke, "stroke-width": 2, "stroke-dasharray": dashed && "5 4" }),
    dots && points.map(dot),
  ];
}

// Each series has a name and points, and may have `dots`, be `dashed` or not `joined`, and have a `colour` of its own.
// A point has x and y, and may have a label and an interval from low to high.
function plot(series, xTitle, yTitle) {
  const width = Math.min(560, Math.max(320, innerWidth - 50));
  const points = series.flatMap((one) => one.points);
  const xValues = points.map((point) => point.x);
  const x = axis(xValues, PLOT.left, width - PLOT.right, xValues.every(Number.isInteger) ? 1 : 0);
  const yValues = points.flatMap((point) => [point.y, point.low ?? 0, point.high ?? 0]);
  const y = axis(yValues, PLOT.bottom, PLOT.top);
  const colour = (one, index) => one.colour ?? seriesColour(index);
  const swatch = (one, index) => `height: 0; border-top: 4px ${one.dashed ? "dotted" : "solid"} ${colour(one, index)}`;
  const key = (one, index) => h("span", {}, h("i", { style: swatch(one, index) }), one.name);
  const viewBox = `0 0 ${width} ${PLOT.height}`;
  return [
    h("div", { class: "key" }, series.map(key)),
    svg("svg", { class: "plot", viewBox, role: "img", "aria-label": `${yTitle} by ${xTitle}` },
      plotAxes(x, y, width, xTitle, yTitle),
      series.map((one, index) => plotSeries(one, colour(one, index), x, y))),
  ];
}

// Learning curves. A line takes its colour from its place in `names`, so that it keeps it from plot to plot.
function curvePlot({ x_axis, y_axis, lines }, names = Object.keys(lines)) {
  const point = ([budget, estimate]) => ({ ...estimate, x: Number(budget), y: estimate.mean });
  const line = ([name, points]) => ({
    name,
    colour: seriesColour(names.indexOf(name)),
    dashed: names.indexOf(name) >= SERIES_COLOURS.length, // The colours have come round again.
    points: Object.entries(points).map(point),
    dots: true,
  });
  return [plot(Object.entries(lines).map(line), x_axis, y_axis), faint("Bars are 95% intervals.")];
}

// A dot and its interval for each row. A row that is among the `marks` is also a line through the others.
function dotPlot({ header, rows, estimates, marks, notes }) {
  const ends = estimates.filter(Boolean).flatMap(({ mean, low, high }) => [mean, low ?? mean, high ?? mean]);
  const x = axis(ends, 0, 100);
  const at = (value) => `${x.at(value)}%`;
  const colourOf = ([name]) => seriesColour(1 + marks.indexOf(name.value));
  const upright = (value, kind, colour = "") => h("i", { class: kind, style: `left: ${at(value)}; color: ${colour}` });
  const uprights = () => [
    x.ticks.map((tick) => upright(tick, tick ? "tick" : "tick zero")),
    rows.map((row, index) =>
      estimates[index] && marks.includes(row[0].value) && upright(estimates[index].mean, "mark", colourOf(row))),
  ];
  const dot = ({ mean, low, high }, colour) => [
    low != null && h("i", { class: "interval", style: `left: ${at(low)}; right: ${100 - x.at(high)}%; color: ${colour}` }),
    upright(mean, "dot", colour),
  ];
  const row = ([name, cell], index) => [
    h("div", { class: "name" }, cell.link ? h("a", { href: cell.link }, name.value) : name.value, noteMarks(cell, notes)),
    h("div", { class: "track" }, uprights(), estimates[index] && dot(estimates[index], colourOf([name]))),
    h("div", { class: "value" }, cell.value, Boolean(cell.interval) && h("span", { class: "faint" }, ` (${cell.interval})`)),
  ];
  const label = (tick) => h("span", { style: `left: ${at(tick)}` }, tickText(tick));
  return h("div", { class: "dots" },
    rows.map(row),
    h("div", { class: "scale faint" }, x.ticks.map(label)),
    h("div", { class: "axis faint" }, header[1]));
}
