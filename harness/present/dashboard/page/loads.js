import { extentOf, roundTicks } from "./chart.js";
import { drawAtWidth, fill, hint, html, section, svg } from "./dom.js";
import { decadesOf } from "./findings.js";
import { formatDuration, formatNumber } from "./format.js";

/** @param {number} index */
function curveStyle(index) {
  return `color: hsl(${(220 + 137 * index) % 360} 65% 50%)`;
}

/** @param {LoadCurve[]} curves */
function loadPlot(curves) {
  const [height, left, top, bottom] = [300, 70, 14, 256];
  const all = curves.flatMap(({ points }) => points);
  const fastest = 1.05 * extentOf(all.map((point) => point.throughput))[1];
  const decades = decadesOf(all.map((point) => point.p99_ms));
  const picture = svg("svg", { height, role: "img", "aria-label": "Latency against throughput" });

  return drawAtWidth(html("div", { class: "plot loads" }, picture), (width) => {
    const right = width - 24;
    const x = (/** @type {number} */ rate) => left + (rate / fastest) * (right - left);
    const y = (/** @type {number} */ ms) =>
      bottom - ((Math.log10(ms) - decades[0]) / (decades.length - 1)) * (bottom - top);
    /** @param {LoadCurve} curve @param {number} index */
    const draw = ({ name, points }, index) =>
      svg(
        "g",
        { style: curveStyle(index) },
        svg("polyline", { points: points.map((at) => [x(at.throughput), y(at.p99_ms)]).join(" ") }),
        points.map(({ throughput, p99_ms: ms, overloaded }) =>
          svg(
            "circle",
            { class: overloaded && "overloaded", cx: x(throughput), cy: y(ms), r: 4 },
            svg(
              "title",
              {},
              `${name}: ${formatDuration(ms)} at ${formatNumber(throughput)} a second`,
            ),
          ),
        ),
      );
    fill(picture, [
      decades.map((power) => [
        svg("line", { class: "grid", x1: left, x2: right, y1: y(10 ** power), y2: y(10 ** power) }),
        svg(
          "text",
          { class: "end", x: left - 8, y: y(10 ** power) + 4 },
          formatDuration(10 ** power),
        ),
      ]),
      roundTicks(0, fastest, width / 110).map((rate) =>
        svg("text", { x: x(rate), y: bottom + 18 }, formatNumber(rate)),
      ),
      svg("text", { x: (left + right) / 2, y: bottom + 38 }, "Requests a second"),
      curves.map(draw),
    ]);
  });
}

/** @param {RunDetails} details */
export function loadSection({ curves, best }) {
  const legend = curves.map(({ name }, index) =>
    html("div", {}, html("span", { style: curveStyle(index) }, "● "), name),
  );
  return (
    curves.length > 0 &&
    section(
      "p99 latency against throughput",
      hint(best, " A hollow point was overloaded."),
      html("div", { class: "panel padded" }, loadPlot(curves), legend),
    )
  );
}
