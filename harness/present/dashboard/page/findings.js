import { extentOf } from "./chart.js";
import { badge, drawAtWidth, facts, fill, hint, html, section, svg } from "./dom.js";
import { formatNumber, formatShare } from "./format.js";

/** The powers of ten that enclose the values. @param {number[]} values */
export function decadesOf(values) {
  const [low, high] = extentOf(values).map(Math.log10);
  const first = Math.floor(low - 0.1);
  return Array.from({ length: Math.ceil(high + 0.1) - first + 1 }, (_, index) => first + index);
}

/** Plots each operator's rate against its work for each byte. @param {Roofline} roofline */
function rooflinePlot({ limits, points }) {
  const [height, left, top, bottom] = [280, 52, 14, 236];
  const ridge = limits ? [limits.gflops_per_s / limits.gb_per_s] : [];
  const across = decadesOf([...points.map((point) => point.flops_per_byte), ...ridge]);
  const up = decadesOf([...points, ...(limits ? [limits] : [])].map((one) => one.gflops_per_s));
  /** @param {number[]} decades @param {number} value */
  const along = (decades, value) => (Math.log10(value) - decades[0]) / (decades.length - 1);
  const picture = svg("svg", { height, role: "img", "aria-label": "Roofline" });

  return drawAtWidth(html("div", { class: "plot roofline" }, picture), (width) => {
    const right = width - 20;
    const x = (/** @type {number} */ value) => left + along(across, value) * (right - left);
    const y = (/** @type {number} */ value) => bottom - along(up, value) * (bottom - top);
    /** @param {NonNullable<Roofline["limits"]>} peak */
    const roof = ({ gflops_per_s: rate, gb_per_s: bandwidth }) => {
      const start = Math.max(10 ** across[0], 10 ** up[0] / bandwidth);
      const d = `M${x(start)},${y(start * bandwidth)}L${x(ridge[0])},${y(rate)}H${right}`;
      return svg("path", { class: "roof", d });
    };
    fill(picture, [
      up.map((power) => [
        svg("line", { class: "grid", x1: left, x2: right, y1: y(10 ** power), y2: y(10 ** power) }),
        svg(
          "text",
          { class: "end", x: left - 8, y: y(10 ** power) + 4 },
          `${Number(`1e${power}`)}`,
        ),
      ]),
      across.map((power) =>
        svg("text", { x: x(10 ** power), y: bottom + 18 }, `${Number(`1e${power}`)}`),
      ),
      svg("text", { x: (left + right) / 2, y: bottom + 38 }, "FLOPs for each byte read"),
      limits && roof(limits),
      points.map(({ name, share, gflops_per_s: rate, flops_per_byte: intensity }) =>
        svg(
          "circle",
          { cx: x(intensity), cy: y(rate), r: 3 + 12 * Math.sqrt(share) },
          svg(
            "title",
            {},
            `${name}: ${formatNumber(rate)} GFLOP/s, ${formatShare(share)} of the step`,
          ),
        ),
      ),
    ]);
  });
}

/** @param {Finding} finding */
function findingCard({ title, share, place, evidence, advice }) {
  return html(
    "article",
    { class: "panel padded finding" },
    html("h3", {}, badge(share, "warn"), title),
    facts([
      ["Largest in", place],
      ["Evidence", evidence],
      ["Fix", advice],
    ]),
  );
}

/** @param {Profile} profile */
export function findingSections({ findings, roofline }) {
  const legend = roofline.limits
    ? "The line is the most that this machine can do."
    : "Run “userbench doctor” before profiling, and a line will show the machine's limit.";
  return [
    section(
      "What to fix",
      findings.length > 0 ? findings.map(findingCard) : hint("Nothing stands out."),
    ),
    roofline.points.length > 0 &&
      section(
        "Roofline",
        hint("Each circle is an operator's rate in GFLOP/s, and its size is its time. ", legend),
        html("div", { class: "panel padded" }, rooflinePlot(roofline)),
      ),
  ];
}
