import { lineList } from "./changes.js";
import { caseAt, data, environmentOf, metricLink, runLink, withDetails } from "./data.js";
import { command, facts, hint, html, section, tiles } from "./dom.js";
import { findingSections } from "./findings.js";
import { formatBytes, formatCommit, formatFields } from "./format.js";
import { profileSections } from "./profile.js";
import { caseFigures, environmentSection, statusBadge } from "./run.js";
import { histogram, stepSequence } from "./steps.js";

/** Lists the case's metrics, each linked to its history. @param {Run} run @param {string} caseId */
function caseMetrics(run, caseId) {
  const index = data.runs.indexOf(run);
  return data.series.flatMap((series) => {
    const point = series.runs.lastIndexOf(index);
    if (point < 0 || caseAt(series, point) !== caseId) return [];
    return html("div", {}, metricLink(series));
  });
}

/** @param {RunDetails["traces"][number] | undefined} trace */
function traceLink(trace) {
  if (!trace) return null;
  const size = formatBytes(trace.bytes);
  if (!trace.path) return `In the results tree (${size}); the site holds only the newest traces.`;
  // Browsers ignore `download` in a page that was opened from disk, and show the file instead.
  const isFromDisk = location.protocol === "file:";
  const link = { href: trace.path, download: trace.name, target: isFromDisk && "_blank" };
  return [
    html("a", link, `Download the trace (${size})`),
    " for Perfetto or Chrome's performance panel",
    isFromDisk && html("small", {}, "from disk, use “Save link as”"),
  ];
}

/** @param {Run} run @param {Case} entry @param {RunDetails} details */
function missingProfile(run, entry, details) {
  if (!details.whole) {
    return hint(
      `Only newer runs' steps and profiles fit in this site. For these, report on ${run.file} alone.`,
    );
  }
  const advice = ["Run with ", html("code", {}, "--profile"), " to see where its time goes."];
  return entry.status === "ok" && entry.takes_profile && hint(advice);
}

/** @param {Run} run @param {Case} entry @param {RunDetails} details */
function caseDetails(run, entry, details) {
  const { headings, rows } = caseFigures(details);
  const figures = rows[details.cases.indexOf(entry)];
  const metrics = caseMetrics(run, entry.id);
  const { steps, median } = entry;
  return [
    tiles([
      ["Status", statusBadge(run, entry)],
      ...headings.map((name, index) => /** @type {[string, Child]} */ ([name, figures[index]])),
    ]),
    facts([
      ["Error", entry.error && html("pre", {}, entry.error)],
      ["Log", entry.log && html("pre", { class: "log" }, entry.log)],
      ["Warnings", lineList(entry.warnings)],
      ["Notes", lineList(entry.notes)],
      ["Settings", formatFields(entry.settings)],
      ["History", metrics.length > 0 && metrics],
      ["Reproduce", entry.command && command(entry.command)],
      ["Trace", traceLink(details.traces.find((trace) => trace.case === entry.id))],
    ]),
    entry.profile && findingSections(entry.profile),
    steps.length > 0 &&
      section(
        "Steps",
        html("div", { class: "cards" }, histogram(steps, median), stepSequence(steps)),
      ),
    entry.profile ? profileSections(entry.profile) : missingProfile(run, entry, details),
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
