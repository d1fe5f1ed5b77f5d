import { caseLink, data, environmentOf, runLink, withDetails } from "./data.js";
import { badge, facts, html, linkTo, section } from "./dom.js";
import { formatCommit, formatFields, formatTime } from "./format.js";
import { loadSection } from "./loads.js";
import { raceSections } from "./race.js";
import { columnsOf, table } from "./table.js";

/** Only a case that gave no cause for a warning is green. @param {Run} run @param {Case} entry */
export function statusBadge(run, { id, status, warnings }) {
  if (run.race?.bars.some((bar) => bar.id === id && !bar.accurate))
    return badge("inaccurate", "warn");
  if (status === "unsupported") return badge(status, "plain");
  return badge(status, status === "ok" && warnings.length === 0 ? "good" : "warn");
}

/** @param {Fields} environment */
export function environmentSection(environment) {
  const entries = Object.entries(environment);
  const list = facts(entries.map(([name, value]) => [name, String(value ?? "unknown")]));
  const summary = html("summary", {}, "Environment");
  return entries.length > 0 && html("details", { class: "panel padded aside" }, summary, list);
}

/**
 * Returns the figures of each case. A run without steps has only its metrics, which are named
 * here without their case.
 * @param {RunDetails} details
 * @returns {Cells}
 */
export function caseFigures({ table: printed, cases }) {
  if (printed) {
    const isFigure = (/** @type {unknown} */ _, /** @type {number} */ column) =>
      !["Case", "Status"].includes(printed.headings[column]);
    return {
      headings: printed.headings.filter(isFigure),
      texts: printed.texts.filter(isFigure),
      rows: printed.rows.map((row) => row.filter(isFigure)),
    };
  }
  const named = cases.map(({ id, metrics }) => {
    const pairs = metrics?.rows ?? [];
    // TorchBench's test_bench spells out the case in each key, and ends with the metric.
    const nameOf = (/** @type {string} */ key) =>
      key.replace(id, "").replace(/^(model=.*, metric=|[_, ]+)/, "") || "value";
    return new Map(pairs.map(([key, value]) => [nameOf(key), value]));
  });
  const headings = [...new Set(named.flatMap((figures) => [...figures.keys()]))];
  const rows = named.map((figures) => headings.map((name) => figures.get(name) ?? ""));
  return { headings, texts: headings.map(() => false), rows };
}

/** @param {Run} run @param {RunDetails} details */
function caseTable(run, details) {
  const figures = caseFigures(details);
  const rows = details.cases.map((entry, index) => ({ ...entry, cells: figures.rows[index] }));
  /** @type {Column<(typeof rows)[number]>[]} */
  const columns = [
    {
      title: "Case",
      cell: ({ id, error, warnings }) => [
        caseLink(run, id),
        [error, ...warnings].map((text) => text && html("small", { class: "reason" }, text)),
      ],
      value: ({ id }) => id,
      style: "words",
    },
    {
      title: "Status",
      cell: (entry) => statusBadge(run, entry),
      value: ({ status }) => (status === "ok" ? "z" : status),
    },
  ];
  for (const { title, cell, value, style } of columnsOf(figures)) {
    const isMinor = details.table && !["Median", "p99", "capacity", "decode"].includes(title);
    columns.push({
      title,
      cell: ({ cells }) => cell(cells),
      value: ({ cells }) => value?.(cells) ?? null,
      style: isMinor ? `${style} wide` : style,
    });
  }
  const text = (/** @type {Case} */ { id, status }) => `${id} ${status}`;
  return table({ name: "cases", columns, rows, sort: "Status", text });
}

/** @param {Run} run */
export function casesSection(run) {
  if (run.race) return raceSections(run, run.race);
  return section(
    "Cases",
    withDetails([run], ([details]) => [caseTable(run, details), loadSection(details)]),
  );
}

/** @param {Run} run @returns {View} */
export function runView(run) {
  const before = data.runs
    .slice(0, data.runs.indexOf(run))
    .findLast(({ track }) => track === run.track);
  const comparison =
    before && html("a", { href: linkTo({ a: before.key, b: run.key }) }, "compare them");
  return {
    title: `${run.race ? "Race" : "Run"} of ${formatTime(run)}`,
    content: [
      facts([
        ["Where", data.tracks[run.track].name],
        ["Commit", run.commit && html("code", {}, run.commit)],
        ["Tags", formatFields(run.tags)],
        ["File", run.file],
        ["Run before", before && [runLink(before), "; ", comparison]],
      ]),
      casesSection(run),
      environmentSection(environmentOf(run, null)),
    ],
  };
}

/** @returns {View} */
export function runsView() {
  /** @param {Run} run */
  const where = (run) => data.tracks[run.track].name;
  /** @type {Column<Run>[]} */
  const columns = [
    { title: "Time", cell: runLink, value: ({ time }) => time },
    { title: "Commit", cell: ({ commit }) => commit && html("code", {}, formatCommit(commit)) },
    {
      title: "Where",
      cell: (run) => [where(run), html("small", {}, formatFields(run.tags))],
      value: where,
      style: data.tracks.length > 1 ? "words" : "wide",
    },
    {
      title: "Cases",
      cell: ({ cases }) => `${cases}`,
      value: ({ cases }) => cases,
      style: "figure wide",
    },
    {
      title: "Failed",
      cell: ({ failures }) => failures > 0 && badge(`${failures}`, "warn"),
      value: ({ failures }) => failures,
      style: "figure",
    },
  ];
  /** @param {Run} run */
  const text = (run) =>
    [
      formatTime(run),
      run.commit,
      where(run),
      formatFields(run.tags),
      run.failures > 0 ? "failed" : "",
    ].join(" ");
  const rows = data.runs.toReversed();
  return {
    title: "Runs",
    content: table({ name: "runs", columns, rows, sort: "-Time", text, limit: 100 }),
  };
}
