import { causesTable, commitRange, lineList } from "./changes.js";
import {
  caseAt,
  caseLink,
  data,
  differencesOf,
  environmentOf,
  FEWEST_FOR_NOISE,
  metricLink,
  runLink,
  withDetails,
} from "./data.js";
import { badge, facts, hint, html, linkTo, section, tiles } from "./dom.js";
import { formatChange, formatQuantity } from "./format.js";
import { operatorsOf } from "./profile.js";
import { table } from "./table.js";

/**
 * Two runs give no verdict, so this only says whether they differ by more than the noise.
 * @param {Series} series
 * @param {number[]} points
 */
function noiseBadge(series, points) {
  if (series.values.length < FEWEST_FOR_NOISE) return badge("noise unknown", "plain");
  const noises = points.map((point) => series.plateaus.find(({ end }) => point < end)?.noise ?? 0);
  const change = Math.log(series.values[points[1]] / series.values[points[0]]);
  if (Math.abs(change) <= 3 * Math.hypot(...noises)) return badge("within noise", "plain");
  const isWorse = change > 0 === (series.better === "lower");
  return isWorse ? badge("worse, beyond noise", "bad") : badge("better, beyond noise", "good");
}

/** @param {Profile} before @param {Profile} after @returns {Cause[]} */
function operatorChanges(before, after) {
  const [old, now] = [operatorsOf(before), operatorsOf(after)];
  return [...new Set([...old.keys(), ...now.keys()])]
    .map((name) => ({
      name,
      delta_ms: (now.get(name)?.self ?? 0) - (old.get(name)?.self ?? 0),
      control_calls: old.get(name)?.calls ?? 0,
      treatment_calls: now.get(name)?.calls ?? 0,
    }))
    .sort((a, b) => Math.abs(b.delta_ms) - Math.abs(a.delta_ms));
}

/** @param {Series} series @param {number[]} points A and B */
export function pointComparison(series, points) {
  const runs = points.map((point) => data.runs[series.runs[point]]);
  const ids = points.map((point) => caseAt(series, point));
  const [a, b] = points.map((point) => series.values[point]);
  const differences = differencesOf(environmentOf(runs[0], ids[0]), environmentOf(runs[1], ids[1]));
  const operators = withDetails(runs, (details) => {
    const [before, after] = details.map(
      ({ cases }, side) => cases.find(({ id }) => id === ids[side])?.profile,
    );
    return before && after && causesTable("operators", operatorChanges(before, after));
  });
  const everything = html(
    "a",
    { href: linkTo({ a: runs[0].key, b: runs[1].key }) },
    "every metric of both",
  );
  return [
    tiles([
      ["A", formatQuantity(a, series.unit)],
      ["B", formatQuantity(b, series.unit)],
      ["B against A", [formatChange(b / a), noiseBadge(series, points)]],
    ]),
    facts([
      ["Commits", commitRange(runs[0].commit, runs[1].commit)],
      ["Changed", lineList(differences) || "Nothing in the environment"],
      [
        "See",
        [
          caseLink(runs[0], ids[0], "the case in A"),
          ", ",
          caseLink(runs[1], ids[1], "the case in B"),
          ", or ",
          everything,
        ],
      ],
    ]),
    operators,
  ];
}

/** @param {number[]} indexes of runs A and B @returns {View} */
export function compareView(indexes) {
  const [first, second] = indexes.map((index) => data.runs[index]);
  const rows = data.series
    .map((series) => ({ series, points: indexes.map((index) => series.runs.indexOf(index)) }))
    .filter(({ points }) => !points.includes(-1))
    .map((row) => ({ ...row, values: row.points.map((point) => row.series.values[point]) }));
  /** @type {Column<(typeof rows)[number]>[]} */
  const columns = [
    {
      title: "Metric",
      cell: ({ series }) => metricLink(series, { a: first.key, b: second.key }),
      value: ({ series }) => series.key,
    },
    {
      title: "A",
      cell: ({ series, values }) => formatQuantity(values[0], series.unit),
      style: "figure wide",
    },
    {
      title: "B",
      cell: ({ series, values }) => formatQuantity(values[1], series.unit),
      style: "figure",
    },
    {
      title: "Change",
      cell: ({ values }) => formatChange(values[1] / values[0]),
      value: ({ values }) => values[1] / values[0],
      style: "figure",
    },
    { title: "", cell: ({ series, points }) => noiseBadge(series, points), style: "wide" },
  ];
  const differences = differencesOf(environmentOf(first, null), environmentOf(second, null));
  return {
    title: "Two runs",
    content: [
      facts([
        ["A", [runLink(first), html("small", {}, first.file)]],
        ["B", [runLink(second), html("small", {}, second.file)]],
        ["Commits", commitRange(first.commit, second.commit)],
        ["Changed", lineList(differences) || "Nothing in the environment"],
      ]),
      section(
        "Metrics",
        hint(
          "One bad run can be beyond the noise. ",
          html("code", {}, "userbench compare"),
          " gives a verdict.",
        ),
        table({
          name: "metrics",
          columns,
          rows,
          sort: "-Change",
          text: ({ series }) => series.key,
        }),
      ),
    ],
  };
}
