import { lineList } from "./changes.js";
import { caseAt, data, environmentOf, metricLink, runLink, withDetails } from "./data.js";
import { command, facts, hint, html, section, tiles } from "./dom.js";
import {
  formatBytes,
  formatCommit,
  formatDuration,
  formatFields,
  formatQuantity,
  formatShare,
} from "./format.js";
import { profileSections } from "./profile.js";
import { environmentSection, statusBadge } from "./run.js";
import { histogram, peakBytesOf, quantilesOf, stepSequence, stepsOf } from "./steps.js";

/** Lists the case's metrics, each linked to its history. @param {Run} run @param {string} caseId */
function caseMetrics(run, caseId) {
  const index = data.runs.indexOf(run);
  return data.series.flatMap((series) => {
    const point = series.runs.lastIndexOf(index);
    if (point < 0 || caseAt(series, point) !== caseId) return [];
    return html(
      "div",
      {},
      metricLink(series),
      ` ${formatQuantity(series.values[point], series.unit)}`,
    );
  });
}

/** @param {RunDetails["traces"][number] | undefined} trace */
function traceLink(trace) {
  if (!trace) return null;
  const size = formatBytes(trace.bytes);
  if (!trace.path) return `In the results tree (${size}); the site holds only the newest traces.`;
  const download = `${trace.case}.${trace.path.replace(/^[^.]*\./, "")}`;
  return [
    html("a", { href: trace.path, download }, `Download the trace (${size})`),
    " for Perfetto or Chrome's performance panel",
    // Browsers ignore `download` in a page that was opened from disk.
    location.protocol === "file:" && html("small", {}, "from disk, use “Save link as”"),
  ];
}

/** @param {Run} run @param {Case} entry @param {RunDetails} details */
function caseDetails(run, entry, details) {
  const steps = stepsOf(entry);
  const at = quantilesOf(steps);
  const peak = peakBytesOf(entry);
  const metrics = caseMetrics(run, entry.id);
  const advice = details.whole
    ? ["Run with ", html("code", {}, "--profile"), " to see where its time goes."]
    : [
        "Only newer runs' steps and profiles fit in this site. For these, report on ",
        run.file,
        " alone.",
      ];
  return [
    tiles([
      ["Status", statusBadge(entry.status)],
      ["Median", steps.length > 0 && formatDuration(at(0.5))],
      ["IQR", steps.length >= 4 && formatShare((at(0.75) - at(0.25)) / at(0.5))],
      ["p95", steps.length >= 20 && formatDuration(at(0.95))],
      ["Steps", steps.length > 0 && `${steps.length}`],
      ["Peak memory", peak !== null && formatBytes(peak)],
    ]),
    facts([
      ["Error", entry.error && html("pre", {}, entry.error)],
      ["Warnings", lineList(entry.warnings ?? [])],
      ["Settings", formatFields(entry.settings)],
      ["History", metrics.length > 0 && metrics],
      ["Reproduce", entry.command && command(entry.command)],
      ["Trace", traceLink(details.traces.find((trace) => trace.case === entry.id))],
    ]),
    steps.length > 0 &&
      section("Steps", html("div", { class: "cards" }, histogram(steps), stepSequence(steps))),
    entry.profile ? profileSections(entry.profile) : entry.status === "ok" && hint(advice),
    environmentSection(environmentOf(run, entry.id)),
  ];
}

/** @param {Run} run @param {string} caseId @returns {View} */
export function caseView(run, caseId) {
  const machine = environmentOf(run, caseId).machine;
  const about = [run.commit && `commit ${formatCommit(run.commit)}`, machine && `on ${machine}`];
  return {
    title: caseId,
    content: [
      html(
        "p",
        { class: "lead" },
        runLink(run),
        about.map((part) => (part ? ` · ${part}` : null)),
      ),
      withDetails([run], ([details]) => {
        const entry = details.cases.find(({ id }) => id === caseId);
        return entry
          ? caseDetails(run, entry, details)
          : hint("The run records nothing more about this case.");
      }),
    ],
  };
}
