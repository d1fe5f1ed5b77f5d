import { changeCard } from "./changes.js";
import { seriesChart } from "./chart.js";
import { pointComparison } from "./compare.js";
import {
  BAND,
  caseAt,
  caseLink,
  changesOf,
  data,
  differencesOf,
  environmentOf,
  problemOf,
  runIndex,
  runLink,
  usualOf,
} from "./data.js";
import { badge, chooser, fill, hint, html, remember, route, section, tiles } from "./dom.js";
import {
  formatCommit,
  formatCount,
  formatFields,
  formatQuantity,
  formatShare,
  formatTime,
} from "./format.js";

const SPANS = [30, 120, 365];

/** @param {Series} series @param {number} point */
function describePoint(series, point) {
  const environmentAt = (/** @type {number} */ at) =>
    environmentOf(data.runs[series.runs[at]], caseAt(series, at));
  const run = data.runs[series.runs[point]];
  const environment = environmentAt(point);
  const version = environment.pytorch_version;
  const lines = [
    formatTime(run),
    `commit ${formatCommit(run.commit)}`,
    [version && `PyTorch ${version}`, environment.cpu_model, environment.kernel]
      .filter(Boolean)
      .join(", "),
    formatFields(run.tags),
  ];
  const differences = point === 0 ? [] : differencesOf(environmentAt(point - 1), environment);
  return [
    html("b", {}, formatQuantity(series.values[point], series.unit)),
    lines.map((line) => line && html("div", {}, line)),
    differences.slice(0, 4).map((line) => html("div", { class: "differs" }, line)),
  ];
}

/** Picks the URL's points, else the last change's, else the last two. @param {Series} series */
function firstPicks(series) {
  const linked = ["a", "b"].map((side) => series.runs.indexOf(runIndex(route().get(side))));
  if (!linked.includes(-1)) return linked.toSorted((a, b) => a - b);
  const change = changesOf(series).at(-1);
  const last = series.values.length - 1;
  return change ? [change.begin - 1, change.end] : [Math.max(0, last - 1), last];
}

/** Builds the chart and the comparison of the two runs picked in it. @param {Series} series */
function explorer(series) {
  const count = series.values.length;
  const picks = firstPicks(series);
  /** @type {number | null} */
  let firstClick = null;
  const plot = html("div");
  const result = html("div");

  /** Each click of a pair is kept until the other comes. @param {number} point */
  function click(point) {
    pick(point, firstClick ?? picks[1]);
    firstClick = firstClick === null ? point : null;
  }

  /** The other side gives way, so that this one stays. @param {number} side @param {number} point */
  function choose(side, point) {
    if (side === 0) pick(point, point < picks[1] ? picks[1] : count - 1);
    else pick(point > picks[0] ? picks[0] : Math.max(0, point - 1), point);
  }

  /** A is always the earlier run. @param {number[]} points */
  function pick(...points) {
    picks.splice(0, 2, ...points.toSorted((a, b) => a - b));
    for (const [side, box] of choosers.entries()) {
      for (const select of box.getElementsByTagName("select")) select.value = `${picks[side]}`;
    }
    const [a, b] = picks.map((picked) => data.runs[series.runs[picked]].key);
    remember({ a, b });
    fill(result, pointComparison(series, picks));
    plot.firstElementChild?.dispatchEvent(new Event("repin"));
  }

  /** @param {string} span how many runs, or "all" */
  function drawChart(span) {
    const chart = seriesChart({
      points: series,
      label: series.key,
      height: 260,
      first: Math.max(0, count - (Number(span) > 0 ? Math.ceil(Number(span)) : count)),
      plateaus: usualOf(series) ? series.plateaus : [],
      changes: changesOf(series),
      format: (value) => formatQuantity(value, series.unit.length > 3 ? "" : series.unit),
      describe: (point) => describePoint(series, point),
      picked: () => (count > 1 ? picks : []),
      pick: click,
    });
    fill(plot, chart);
  }

  /** @type {[string, string][]} */
  const runs = series.runs.map((index, point) => [
    `${point}`,
    `${formatTime(data.runs[index])}, ${formatCommit(data.runs[index].commit)}`,
  ]);
  runs.reverse();
  /** @type {HTMLElement[]} */
  const choosers = ["A", "B"].map((letter, side) =>
    chooser(letter, runs, `${picks[side]}`, (point) => choose(side, Number(point))),
  );
  /** @type {[string, string][]} */
  const spans = SPANS.filter((span) => span < count).map((span) => [
    `${span}`,
    `The last ${span} runs`,
  ]);
  const span = route().get("last") ?? "all";
  const chooseSpan = (/** @type {string} */ last) => {
    remember({ last });
    drawChart(last);
  };
  drawChart(span);
  if (count > 1) fill(result, pointComparison(series, picks));

  const legend = hint(
    usualOf(series) && `The band is the level ± ${BAND} deviations of its noise. `,
    html("span", { class: "off-scale" }, "A triangle points to a value off the scale. "),
    count > 1 && "Pick two points to compare them.",
  );
  const spanChooser =
    spans.length > 0 &&
    chooser("Show", [["all", `All ${formatCount(count, "run")}`], ...spans], span, chooseSpan);
  return {
    chart: html(
      "div",
      { class: "panel padded" },
      plot,
      html("div", { class: "controls spread" }, legend, spanChooser),
    ),
    comparison: html(
      "div",
      { class: "panel padded" },
      html("div", { class: "controls" }, choosers),
      result,
    ),
  };
}

/** @param {Series} series @returns {View} */
export function metricView(series) {
  const last = series.values.length - 1;
  const usual = usualOf(series);
  const changes = changesOf(series);
  const { chart, comparison } = explorer(series);
  const problem = problemOf(series);
  const newest = problem && problem.kind !== "vanished" ? problem.run : series.runs[last];
  const about = [
    data.tracks[series.track].name,
    formatFields(series.settings),
    `${series.better} is better`,
  ];
  return {
    title: series.key,
    content: [
      html("p", { class: "lead" }, about.filter(Boolean).join(" · ")),
      problem &&
        html(
          "p",
          {},
          badge(problem.kind, "warn"),
          " in ",
          runLink(data.runs[problem.run]),
          `: ${problem.detail}`,
        ),
      tiles([
        [problem ? "Last measured" : "Latest", formatQuantity(series.values[last], series.unit)],
        ["Level", usual && formatQuantity(usual.level, series.unit)],
        ["Noise", usual && formatShare(usual.noise)],
        [
          "Latest case",
          caseLink(
            data.runs[newest],
            caseAt(series, last),
            problem ? "Details" : "Steps and profile",
          ),
        ],
      ]),
      chart,
      last > 0 && section("Compare two runs", comparison),
      changes.length > 0 &&
        section(
          "Changes",
          changes.toReversed().map((change) => changeCard(series, change)),
        ),
    ],
  };
}
