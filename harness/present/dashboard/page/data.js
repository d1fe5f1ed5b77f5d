import { breakable, hint, html, linkTo } from "./dom.js";
import { formatTime } from "./format.js";

/** @type {Data} */
export const data = JSON.parse(document.getElementById("data")?.textContent ?? "");

/** @type {Change[][]} */
const changesBySeries = data.series.map(() => []);
for (const change of data.changes) changesBySeries[change.series].push(change);
const seriesIndexes = new Map(data.series.map((series, index) => [series, index]));

/**
 * A series' changes, oldest first. A throughput gets its latency's changes, inverted.
 * @param {Series} series
 * @returns {Change[]}
 */
export function changesOf(series) {
  const changes = changesBySeries[series.restates ?? seriesIndexes.get(series) ?? 0];
  if (series.restates === null) return changes;
  const product = series.plateaus[0].level * data.series[series.restates].plateaus[0].level;
  return changes.map((change) => ({
    ...change,
    ratio: 1 / change.ratio,
    before: product / change.before,
    after: product / change.after,
  }));
}

/** Whether an improvement does little more than undo the step before it. @param {Change} change */
export function isReturn(change) {
  const changes = changesBySeries[change.series];
  const step = changes[changes.findIndex(({ id }) => id === change.id) - 1];
  if (change.kind !== "improved" || !step?.recovered) return false;
  return Math.abs(Math.log(change.ratio * step.ratio)) < Math.abs(Math.log(step.ratio)) / 2;
}

/** @param {string | null} key */
export function runIndex(key) {
  return data.runs.findIndex((run) => run.key === key);
}

/** @param {Series} series @param {number} point */
export function caseAt(series, point) {
  return series.case_ids.findLast(([from]) => from <= point)?.[1] ?? "";
}

/** @param {Run} run @param {string | null} caseId */
export function environmentOf(run, caseId) {
  const own = run.case_environments.find(([id]) => id === caseId);
  return data.environments[own ? own[1] : run.environment];
}

/** @param {Fields} before @param {Fields} after */
export function differencesOf(before, after) {
  /** @param {Fields} fields @param {string} key */
  const text = (fields, key) => String(Object.hasOwn(fields, key) ? fields[key] : "none");
  return Object.keys({ ...before, ...after })
    .filter((key) => text(before, key) !== text(after, key))
    .map((key) => `${key}: ${text(before, key)} → ${text(after, key)}`);
}

/** The noise band reaches this many standard deviations above and below a level. */
export const BAND = 2;
/** The fewest runs that show a metric's noise. */
const FEWEST_FOR_NOISE = 5;

/** The newest plateau, if there are enough runs to trust it. @param {Series} series */
export function usualOf(series) {
  return series.values.length >= FEWEST_FOR_NOISE ? (series.plateaus.at(-1) ?? null) : null;
}

/** @param {Series} series @param {Record<string, string>} state */
export function metricLink(series, state = {}) {
  const href = linkTo({ metric: series.key, id: series.id, ...state });
  return html("a", { href }, breakable(series.key));
}

/** The state of a link that picks the two sides of a change. @param {Change} change */
export function sidesOf(change) {
  const { runs } = data.series[change.series];
  return { a: data.runs[runs[change.begin - 1]].key, b: data.runs[runs[change.end]].key };
}

/** What went wrong with the series' case in the latest run, if anything. @param {Series} series */
export function problemOf(series) {
  const last = series.runs.length - 1;
  const { track } = data.runs[series.runs[last]];
  const id = caseAt(series, last);
  return data.problems.find(
    (one) => one.case === id && one.kind !== "limit" && data.runs[one.run].track === track,
  );
}

/** @param {Run} run */
export function runLink(run) {
  return html("a", { href: linkTo({ run: run.key }) }, formatTime(run));
}

/** @param {Run} run @param {string} caseId @param {string} text */
export function caseLink(run, caseId, text = caseId) {
  return html("a", { href: linkTo({ run: run.key, case: caseId }) }, breakable(text));
}

/** @type {Map<Run, Promise<RunDetails>>} */
const loadedRuns = new Map();

/** @param {Run} run @returns {Promise<RunDetails>} */
function loadDetails(run) {
  const loading =
    loadedRuns.get(run) ??
    new Promise((resolve, reject) => {
      const script = html("script", {
        src: `runs/${run.key}.js`,
        load: () => resolve(Reflect.get(script, "details")),
        error: () => {
          loadedRuns.delete(run);
          reject();
        },
      });
      document.head.append(script);
    });
  loadedRuns.set(run, loading);
  return loading;
}

/**
 * A placeholder, which `draw` replaces once the runs' steps and profiles have loaded.
 * @param {Run[]} runs
 * @param {(details: RunDetails[]) => Child} draw
 */
export function withDetails(runs, draw) {
  const box = html("div", { "aria-busy": "true" }, hint("Loading…"));
  Promise.all(runs.map(loadDetails))
    .then(draw, () =>
      hint("Steps and profiles are in the runs/ folder, which is not beside this page."),
    )
    .then((content) => {
      box.replaceWith(html("div", {}, content));
      dispatchEvent(new Event("grown"));
    });
  return box;
}
