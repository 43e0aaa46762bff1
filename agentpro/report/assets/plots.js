const COLOURS = ["var(--accent)", "var(--second)", "var(--third)"];

function axis(values, from, to) {
  const least = Math.min(0, ...values), most = Math.max(0, ...values);
  const rough = (most - least || 1) / 5, power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].find((size) => size * power >= rough) * power;
  const first = Math.floor(least / step), last = Math.max(first + 1, Math.ceil(most / step));
  const ticks = Array.from({ length: last - first + 1 }, (_, i) => Number(((first + i) * step).toPrecision(6)));
  return { ticks, at: (value) => from + ((value / step - first) / (last - first)) * (to - from) };
}

// Each series has a name, and points of x and y, with low and high where there is an interval.
function plot(series, xTitle, { dots = false } = {}) {
  const width = Math.min(560, Math.max(320, innerWidth - 66)), points = series.flatMap((one) => one.points);
  const x = axis(points.map((point) => point.x), 58, width - 26);
  const y = axis(points.flatMap((point) => [point.y, point.low ?? 0, point.high ?? 0]), 215, 10);
  const rules = y.ticks.map((tick) => [
    svg("line", { x1: 58, x2: width - 26, y1: y.at(tick), y2: y.at(tick), stroke: tick ? "var(--line)" : "var(--faint)" }),
    svg("text", { x: 50, y: y.at(tick) + 4, "text-anchor": "end" }, tick.toLocaleString("en")),
  ]);
  const marks = x.ticks.map((tick) => svg("text", { x: x.at(tick), y: 234, "text-anchor": "middle" }, tick.toLocaleString("en")));
  const drawn = series.map((one, number) => {
    const stroke = COLOURS[number], path = one.points.map((point) => `${x.at(point.x)},${y.at(point.y)}`).join(" ");
    const dot = (point) => [
      point.low != null && svg("line", { x1: x.at(point.x), x2: x.at(point.x), y1: y.at(point.low), y2: y.at(point.high), stroke }),
      svg("circle", { cx: x.at(point.x), cy: y.at(point.y), r: 4, fill: stroke }),
    ];
    return [!one.apart && svg("polyline", { points: path, fill: "none", stroke, "stroke-width": 2 }), dots && one.points.map(dot)];
  });
  const label = series.map((one) => one.name).join(" and ") + " by " + xTitle;
  return [
    h("div", { class: "key" }, series.map((one, number) => h("span", {}, h("i", { style: `background:${COLOURS[number]}` }), one.name))),
    svg("svg", { class: "plot", viewBox: `0 0 ${width} 256`, role: "img", "aria-label": label }, rules, marks, drawn,
      svg("text", { x: (width + 32) / 2, y: 252, "text-anchor": "middle" }, xTitle)),
  ];
}
