import { commitRange, lineList } from "./changes.js";
import { caseAt, caseLink, data, metricLink, runLink, withDetails } from "./data.js";
import { badge, breakable, command, facts, hint, html, linkTo, section, tiles } from "./dom.js";
import { formatChange, formatQuantity } from "./format.js";
import { cellsTable, table } from "./table.js";

/** @type {Record<string, string>} */
const VERDICT_TONES = { regressed: "bad", improved: "good", failed: "warn", missing: "warn" };

/** @param {ComparisonRow} row */
function verdictBadge({ cells: [, , , , , verdict] }) {
  return badge(verdict, VERDICT_TONES[verdict] ?? "plain");
}

/** @param {Run[]} runs the earlier and the later */
function compareCommand([earlier, later]) {
  return command(`userbench compare ${earlier.path} ${later.path}${data.policy_flags}`);
}

/**
 * @param {Run[]} runs the earlier and the later
 * @param {(comparison: Comparison) => Child} draw
 * @param {() => Child} otherwise makes what to show if the report does not hold this comparison
 */
function withComparison(runs, draw, otherwise) {
  if (runs[0] === runs[1]) return hint("Both are the same run.");
  return withDetails([runs[1]], ([{ comparisons }]) => {
    const comparison = comparisons[runs[0].key];
    if (comparison) return draw(comparison);
    const reason = "This report has no verdict on these two runs. This command gives it: ";
    return [otherwise(), hint(reason, compareCommand(runs))];
  });
}

/** @param {Run[]} runs @param {Comparison} comparison @returns {[string, Child][]} */
function whatChanged(runs, comparison) {
  return [
    ["Commits", commitRange(runs[0].commit, runs[1].commit)],
    ["Changed", lineList(comparison.differences) || "Nothing in the settings or the environment"],
  ];
}

/** @param {Series} series @param {number[]} points the earlier and the later */
export function pointComparison(series, points) {
  const runs = points.map((point) => data.runs[series.runs[point]]);
  const ids = points.map((point) => caseAt(series, point));
  const [a, b] = points.map((point) => formatQuantity(series.values[point], series.unit));
  const key = ids[1] + series.key.slice(caseAt(series, series.runs.length - 1).length);
  const links = [
    caseLink(runs[0], ids[0], "the case in A"),
    ", ",
    caseLink(runs[1], ids[1], "the case in B"),
    ", or ",
    html("a", { href: linkTo({ a: runs[0].key, b: runs[1].key }) }, "every metric of both"),
  ];
  const values = tiles([
    ["A", a],
    ["B", b],
  ]);
  /** @param {Comparison} comparison */
  const draw = (comparison) => {
    const row = comparison.rows.find(({ cells }) => [series.key, key].includes(cells[0]));
    const [, before, after, change, interval] = row?.cells ?? [];
    return [
      row
        ? tiles([
            ["A", before],
            ["B", after],
            ["B against A", [change, verdictBadge(row)]],
            ["Interval", interval],
          ])
        : values,
      facts([...whatChanged(runs, comparison), ["Note", row?.note], ["See", links]]),
      row?.causes && cellsTable("operators", row.causes),
    ];
  };
  return withComparison(runs, draw, () => values);
}

/** @param {Run[]} runs @param {Comparison} comparison */
function rowsTable(runs, { rows }) {
  const later = data.runs.indexOf(runs[1]);
  const measured = data.series.filter((series) =>
    series.runs.some((run) => run === later || data.runs[run] === runs[0]),
  );
  const seriesByKey = new Map(measured.map((series) => [series.key, series]));
  /** @param {ComparisonRow} row */
  const name = ({ cells: [key], note }) => {
    const series = seriesByKey.get(key);
    return [
      series ? metricLink(series, { a: runs[0].key, b: runs[1].key }) : breakable(key),
      note && html("small", { class: "reason", title: note }, note),
    ];
  };
  /** @type {Column<ComparisonRow>[]} */
  const columns = [
    { title: "Metric", cell: name, value: ({ cells }) => cells[0] },
    { title: "A", cell: ({ cells }) => cells[1], style: "figure wide" },
    { title: "B", cell: ({ cells }) => cells[2], style: "figure wide" },
    {
      title: "Change",
      cell: ({ cells }) => cells[3],
      value: (row) => row.badness,
      style: "figure",
    },
    { title: "Interval", cell: ({ cells }) => cells[4], style: "figure wide" },
    { title: "Verdict", cell: verdictBadge, value: ({ cells }) => cells[5] },
    { title: "Basis", cell: ({ cells }) => cells[6], style: "wide" },
  ];
  const text = (/** @type {ComparisonRow} */ { cells }) => `${cells[0]} ${cells[5]}`;
  return table({ name: "metrics", columns, rows, sort: "-Change", text });
}

/** The two runs' values, for a pair that the report has not judged. @param {number[]} indexes */
function valuesTable(indexes) {
  /** @param {Series} series @param {number} side */
  const valueIn = (series, side) => series.values[series.runs.indexOf(indexes[side])];
  /** @type {Column<Series>[]} */
  const sides = ["A", "B"].map((title, side) => ({
    title,
    cell: (series) => formatQuantity(valueIn(series, side), series.unit),
    style: "figure wide",
  }));
  /** @param {Series} series */
  const ratio = (series) => valueIn(series, 1) / valueIn(series, 0);
  /** @type {Column<Series>[]} */
  const columns = [
    { title: "Metric", cell: (series) => metricLink(series), value: ({ key }) => key },
    ...sides,
    { title: "Change", cell: (one) => formatChange(ratio(one)), value: ratio, style: "figure" },
  ];
  const rows = data.series.filter(({ runs }) => indexes.every((index) => runs.includes(index)));
  return section("Metrics", table({ name: "metrics", columns, rows, text: ({ key }) => key }));
}

/** @param {number[]} indexes of the earlier and the later run @returns {View} */
export function compareView(indexes) {
  const runs = indexes.map((index) => data.runs[index]);
  /** @param {Comparison} comparison */
  const draw = (comparison) => [
    facts([
      ...whatChanged(runs, comparison),
      ["In all", comparison.totals],
      ["Command", compareCommand(runs)],
    ]),
    section(
      "Metrics",
      rowsTable(runs, comparison),
      comparison.notes.map((note) => hint(note)),
    ),
    comparison.rows.map(
      ({ cells: [key], causes }) =>
        causes && section(`What moved ${key}`, cellsTable("causes", causes)),
    ),
  ];
  return {
    title: "Two runs",
    content: [
      facts([
        ["A", [runLink(runs[0]), html("small", {}, runs[0].file)]],
        ["B", [runLink(runs[1]), html("small", {}, runs[1].file)]],
      ]),
      withComparison(runs, draw, () => valuesTable(indexes)),
    ],
  };
}
