import { extentOf, roundTicks } from "./chart.js";
import { drawAtWidth, fill, html, svg } from "./dom.js";
import { formatCount, formatDuration } from "./format.js";

/** The steps' range with some padding, so that it is never empty. @param {number[]} steps */
function stepRange(steps) {
  const [low, high] = extentOf(steps);
  const padding = Math.max(0.04 * (high - low), 0.012 * high, 1e-9);
  return [Math.max(0, low - padding), high + padding];
}

/** @param {string} label @param {(width: number, height: number) => Child} draw */
function stepFigure(label, draw) {
  const height = 190;
  const picture = svg("svg", { height, role: "img", "aria-label": label });
  const box = drawAtWidth(html("div", { class: "plot" }, picture), (width) => {
    fill(picture, draw(width, height));
  });
  return html("figure", { class: "panel padded" }, html("figcaption", {}, label), box);
}

/** @param {number[]} steps @param {number | null} median */
export function histogram(steps, median) {
  const [low, high] = stepRange(steps);
  const bins = Math.min(48, Math.max(12, Math.round(2.5 * Math.sqrt(steps.length))));
  const counts = Array.from({ length: bins }, () => 0);
  for (const step of steps) counts[Math.floor(((step - low) / (high - low)) * bins)] += 1;

  return stepFigure("How long steps took", (width, height) => {
    const [top, bottom, side] = [20, height - 24, 22];
    const x = (/** @type {number} */ ms) => side + ((ms - low) / (high - low)) * (width - 2 * side);
    const columns = counts.map((count, bin) => {
      const [from, to] = [bin, bin + 1].map((edge) => low + (edge * (high - low)) / bins);
      const size = (count / Math.max(...counts)) * (bottom - top);
      const place = {
        x: x(from),
        y: bottom - size,
        width: Math.max(1, x(to) - x(from) - 1),
        height: size,
      };
      const title = `${formatCount(count, "step")} from ${formatDuration(from)} to ${formatDuration(to)}`;
      return count > 0 && svg("rect", { class: "column", ...place }, svg("title", {}, title));
    });
    return [
      svg("line", { class: "grid", x1: side, x2: width - side, y1: bottom, y2: bottom }),
      roundTicks(low, high, width / 90).map((ms) =>
        svg("text", { x: x(ms), y: bottom + 18 }, formatDuration(ms)),
      ),
      columns,
      median !== null && [
        svg("line", { class: "median", x1: x(median), x2: x(median), y1: top - 4, y2: bottom }),
        svg("text", { x: x(median), y: top - 8 }, "median"),
      ],
    ];
  });
}

/** Plots the steps in order, which shows a drift or a disturbance. @param {number[]} steps */
export function stepSequence(steps) {
  const [low, high] = stepRange(steps);
  return stepFigure("Each step, in order", (width, height) => {
    const [left, top, bottom] = [60, 12, height - 24];
    const x = (/** @type {number} */ index) =>
      left + ((index + 0.5) / steps.length) * (width - left - 12);
    const y = (/** @type {number} */ ms) => bottom - ((ms - low) / (high - low)) * (bottom - top);
    return [
      roundTicks(low, high, 4).map((ms) => [
        svg("line", { class: "grid", x1: left, x2: width, y1: y(ms), y2: y(ms) }),
        svg("text", { class: "end", x: left - 8, y: y(ms) + 4 }, formatDuration(ms)),
      ]),
      roundTicks(1, steps.length, width / 90)
        .filter(Number.isInteger)
        .map((count) => svg("text", { x: x(count - 1), y: bottom + 18 }, `${count}`)),
      svg("path", {
        class: "specks",
        d: steps.map((ms, index) => `M${x(index)},${y(ms)}h0`).join(""),
      }),
    ];
  });
}
