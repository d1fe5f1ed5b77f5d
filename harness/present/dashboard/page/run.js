import { caseLink, data, environmentOf, runLink, withDetails } from "./data.js";
import { badge, facts, html, linkTo, section } from "./dom.js";
import {
  formatBytes,
  formatCommit,
  formatDuration,
  formatFields,
  formatShare,
  formatTime,
} from "./format.js";
import { raceSections } from "./race.js";
import { peakBytesOf, quantilesOf, stepsOf } from "./steps.js";
import { table } from "./table.js";

/** @param {string} status */
export function statusBadge(status) {
  return badge(status, status === "ok" ? "good" : status === "unsupported" ? "plain" : "warn");
}

/** @param {Fields} environment */
export function environmentSection(environment) {
  const entries = Object.entries(environment);
  const list = facts(entries.map(([name, value]) => [name, String(value ?? "unknown")]));
  const summary = html("summary", {}, "Environment");
  return entries.length > 0 && html("details", { class: "panel padded aside" }, summary, list);
}

/** @param {Run} run @param {Case[]} cases */
function caseTable(run, cases) {
  const rows = cases.map((entry) => {
    const steps = stepsOf(entry);
    const at = quantilesOf(steps);
    const median = steps.length > 0 ? at(0.5) : null;
    const spread = median && steps.length >= 4 ? (at(0.75) - at(0.25)) / median : null;
    return { ...entry, median, spread, count: steps.length, peak: peakBytesOf(entry) };
  });
  /** @type {Column<(typeof rows)[number]>[]} */
  const columns = [
    {
      title: "Case",
      cell: ({ id, error }) => [
        caseLink(run, id),
        error && html("small", { class: "reason" }, error),
      ],
      value: ({ id }) => id,
    },
    {
      title: "Status",
      cell: ({ status }) => statusBadge(status),
      value: ({ status }) => (status === "ok" ? "z" : status),
    },
    {
      title: "Median",
      cell: ({ median }) => median !== null && formatDuration(median),
      value: ({ median }) => median,
      style: "figure",
    },
    {
      title: "IQR",
      cell: ({ spread }) => spread !== null && formatShare(spread),
      value: ({ spread }) => spread,
      style: "figure wide",
    },
    {
      title: "Steps",
      cell: ({ count }) => count > 0 && `${count}`,
      value: ({ count }) => count,
      style: "figure wide",
    },
    {
      title: "Peak memory",
      cell: ({ peak }) => peak !== null && formatBytes(peak),
      value: ({ peak }) => peak,
      style: "figure wide",
    },
  ];
  return table({
    name: "cases",
    columns,
    rows,
    sort: "Status",
    text: ({ id, status }) => `${id} ${status}`,
  });
}

/** @param {Run} run */
export function casesSection(run) {
  if (run.race) return raceSections(run, run.race);
  return section(
    "Cases",
    withDetails([run], ([{ cases }]) => caseTable(run, cases)),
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
      style: "wide",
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
  const text = (run) => `${formatTime(run)} ${run.commit} ${where(run)} ${formatFields(run.tags)}`;
  const rows = data.runs.toReversed();
  return {
    title: "Runs",
    content: table({ name: "runs", columns, rows, sort: "-Time", text, limit: 100 }),
  };
}
