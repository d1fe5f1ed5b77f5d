import { BAND, data } from "./data.js";
import { drawAtWidth, fill, html, svg } from "./dom.js";
import { formatChange, formatDay } from "./format.js";

const MARGIN = { right: 16, top: 26, bottom: 26 };
/** The newest values may be the start of a change, so they are never taken for outliers. */
const FRESH_RUNS = 3;

/** About `count` round ticks. @param {number} low @param {number} high @param {number} count */
export function roundTicks(low, high, count) {
  const rough = (high - low) / count;
  if (!(rough > 0 && Number.isFinite(rough))) return [low];
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

/** @param {number[]} values */
export function extentOf(values) {
  return [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
}

/** @param {number[][]} points */
function pathThrough(points) {
  return `M${points.map(([x, y]) => `${x.toFixed(1)},${y.toFixed(1)}`).join("L")}`;
}

/**
 * A value range that holds the points, except for an outlier that would flatten the rest.
 * @param {number[]} values
 * @param {Plateau[]} plateaus
 */
function rangeFor(values, plateaus) {
  const edges = plateaus.flatMap(({ level, noise }) =>
    [-BAND, BAND].map((n) => level * Math.exp(n * noise)),
  );
  let [low, high] = extentOf([...values, ...edges]);
  if (edges.length > 0) {
    const [bottom, top] = extentOf(edges);
    const reach = Math.max(1.5 * (top - bottom), 0.1 * top);
    const usual = [Math.max(low, bottom - reach), Math.min(high, top + reach)];
    [low, high] = extentOf([...usual, ...values.slice(-FRESH_RUNS)]);
  }
  const padding = Math.max(0.06 * (high - low), 0.012 * high);
  return [Math.max(0, low - padding), high + padding];
}

/** Draws the last runs, scaled so that a steady metric looks flat. @param {Series} series */
export function sparkline(series) {
  const [width, height, most] = [132, 26, 60];
  const values = series.values.slice(-most);
  const [low, high] = extentOf(values);
  const span = Math.max(high - low, 0.25 * high);
  const points = values.map((value, index) => [
    width - 3 - ((values.length - 1 - index) * (width - 6)) / Math.max(1, values.length - 1),
    height / 2 - ((value - (low + high) / 2) / span) * (height - 6),
  ]);
  const [cx, cy] = points[points.length - 1];
  return svg(
    "svg",
    { class: "sparkline", viewBox: `0 0 ${width} ${height}`, "aria-hidden": "true" },
    svg("path", { d: pathThrough(points) }),
    svg("circle", { cx, cy, r: 2.2 }),
  );
}

/** Where a chart's points fall at one width. Runs are evenly spaced. */
class Scales {
  /** @param {Chart} chart @param {number} width */
  constructor(chart, width) {
    this.first = chart.first ?? 0;
    this.last = chart.points.values.length - 1;
    this.plateaus = (chart.plateaus ?? []).filter(({ end }) => end > this.first);
    const [low, high] = rangeFor(chart.points.values.slice(this.first), this.plateaus);
    this.low = low;
    this.high = high;
    this.left = 14 + 7.5 * Math.max(chart.format(low).length, chart.format(high).length, 6);
    this.right = width - MARGIN.right;
    this.bottom = chart.height - MARGIN.bottom;
    this.pitch = (this.right - this.left) / (this.last - this.first + 1);
  }

  /** @param {number} point */
  x(point) {
    return this.left + Math.max(0, point - this.first + 0.5) * this.pitch;
  }

  /** @param {number} value */
  y(value) {
    const share = Math.min(1, Math.max(0, (value - this.low) / (this.high - this.low)));
    return this.bottom - share * (this.bottom - MARGIN.top);
  }

  /** @param {number} point */
  nearest(point) {
    return Math.min(this.last, Math.max(this.first, Math.round(point)));
  }

  /** @param {number} x */
  pointAt(x) {
    return this.nearest(this.first + (x - this.left) / this.pitch - 0.5);
  }
}

/** @param {Chart} chart @param {Scales} at */
function axes(chart, at) {
  const levels = roundTicks(at.low, at.high, chart.height / 60).map((value) => [
    svg("line", { class: "grid", x1: at.left, x2: at.right, y1: at.y(value), y2: at.y(value) }),
    svg("text", { class: "end", x: at.left - 8, y: at.y(value) + 4 }, chart.format(value)),
  ]);
  const runAt = (/** @type {number} */ point) => data.runs[chart.points.runs[point]];
  const isOneDay = formatDay(runAt(at.first)) === formatDay(runAt(at.last));
  const times = [];
  for (let point = at.last; point >= at.first; point -= Math.ceil(130 / at.pitch)) {
    const text = isOneDay ? runAt(point).time?.slice(11, 19) : runAt(point).time?.slice(0, 10);
    const x = Math.min(at.x(point), at.right - 22);
    times.push(svg("text", { x, y: at.bottom + 18 }, text ?? `#${point + 1}`));
  }
  return [levels, times];
}

/** @param {Scales} at */
function band(at) {
  /** @param {number} deviations */
  const edge = (deviations) =>
    at.plateaus.flatMap(({ begin, end, level, noise }) => {
      const y = at.y(level * Math.exp(deviations * noise));
      return [begin, end].map((point) => [at.x(point - 0.5), y]);
    });
  return (
    at.plateaus.length > 0 && [
      svg("path", { class: "band", d: pathThrough([...edge(BAND), ...edge(-BAND).reverse()]) }),
      svg("path", { class: "level", d: pathThrough(edge(0)) }),
    ]
  );
}

/** @param {Change[]} changes @param {Scales} at */
function changeMarks(changes, at) {
  let lastLabel = -Infinity;
  return changes
    .filter(({ end }) => end > at.first)
    .map((change) => {
      const [x, until] = [at.x(change.begin - 0.5), at.x(change.end - 0.5)];
      const middle = Math.min((x + until) / 2, at.right - 10);
      const hasRoom = middle - lastLabel > 52;
      if (hasRoom) lastLabel = middle;
      const [y, width] = [MARGIN.top - 6, Math.max(1.5, until - x)];
      return svg(
        "g",
        { class: `change ${change.kind} ${change.shape}` },
        svg("rect", { x: x - 0.75, y, width, height: at.bottom - y }),
        hasRoom && svg("text", { x: middle, y: y - 6 }, formatChange(change.ratio)),
      );
    });
}

/** An arrow at the edge points to a value past it. @param {number[]} place @param {boolean} isAbove */
function offScaleMark([x, y], isAbove) {
  const d = `M${x - 5},${y}h10l-5,${isAbove ? -9 : 9}z`;
  return svg("path", { class: "dot off", d });
}

/** The line is broken where a value is off the scale. @param {Chart} chart @param {Scales} at */
function dataMarks(chart, at) {
  /** @type {number[][][]} */
  const pieces = [[]];
  const dots = chart.points.values.slice(at.first).map((value, index) => {
    const [cx, cy] = [at.x(at.first + index), at.y(value)];
    if (value < at.low || value > at.high) {
      pieces.push([]);
      return offScaleMark([cx, cy], value > at.high);
    }
    pieces[pieces.length - 1].push([cx, cy]);
    return at.pitch >= 6 && svg("circle", { class: "dot", cx, cy, r: 2.5 });
  });
  const line = pieces.filter((piece) => piece.length > 0).map(pathThrough);
  return [svg("path", { class: "line", d: line.join("") }), dots];
}

/**
 * Charts a series. The pointer or arrow keys describe a run; a click or Enter picks it.
 * @param {Chart} chart
 */
export function seriesChart(chart) {
  const picture = svg("svg", { height: chart.height, "aria-hidden": "true" });
  const overlay = svg("g");
  const tip = html("div", { class: "tip", role: "status", hidden: true });
  let at = new Scales(chart, 0);
  /** @type {number | null} */
  let cursor = null;

  /** @param {number | null} point */
  function moveTo(point) {
    cursor = point;
    const place = (/** @type {number} */ p) => ({ cx: at.x(p), cy: at.y(chart.points.values[p]) });
    const pins = (chart.picked?.() ?? []).map((picked, index) => {
      const { cx, cy } = place(picked);
      const letter = svg("text", { x: cx, y: cy + 4 }, "AB"[index]);
      return (
        picked >= at.first && svg("g", { class: "pin" }, svg("circle", { cx, cy, r: 9 }), letter)
      );
    });
    fill(overlay, [
      pins,
      point !== null && svg("circle", { class: "cursor", ...place(point), r: 5 }),
    ]);
    tip.hidden = point === null;
    if (point === null) return;
    fill(tip, chart.describe(point));
    const x = at.x(point);
    const left = x > box.clientWidth / 2 ? x - 14 - tip.offsetWidth : x + 14;
    tip.style.left = `${Math.max(0, Math.min(left, box.clientWidth - tip.offsetWidth))}px`;
  }

  /** @param {number} point */
  function pick(point) {
    chart.pick(point);
    moveTo(point);
  }

  /** @param {KeyboardEvent} event */
  function press(event) {
    const moves = {
      ArrowLeft: -1,
      ArrowRight: 1,
      PageUp: -10,
      PageDown: 10,
      Home: -Infinity,
      End: Infinity,
    };
    const move = Reflect.get(moves, event.key);
    if (move) moveTo(at.nearest((cursor ?? at.last) + move));
    else if (event.key === "Enter" || event.key === " ") pick(cursor ?? at.last);
    else if (event.key === "Escape") moveTo(null);
    else return;
    event.preventDefault();
  }

  /** @param {MouseEvent} event */
  const under = (event) => at.pointAt(event.clientX - box.getBoundingClientRect().left);
  /** @type {HTMLElement} */
  const box = html(
    "div",
    {
      class: "chart",
      tabindex: 0,
      role: "application",
      "aria-label": `${chart.label}. The arrow keys move through the runs, and Enter picks one.`,
      pointermove: (event) => moveTo(under(event)),
      pointerleave: (event) => event.pointerType === "mouse" && moveTo(null),
      click: (event) => pick(under(event)),
      focus: () => moveTo(cursor ?? at.last),
      blur: () => moveTo(null),
      keydown: press,
      repin: () => moveTo(cursor),
    },
    picture,
    tip,
  );
  return drawAtWidth(box, (width) => {
    at = new Scales(chart, width);
    const marks = changeMarks(chart.changes ?? [], at);
    fill(picture, [axes(chart, at), band(at), marks, dataMarks(chart, at), overlay]);
    moveTo(null);
  });
}
