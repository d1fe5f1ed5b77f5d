import { commitRange, stateBadge } from "./changes.js";
import { seriesChart, sparkline } from "./chart.js";
import {
  BAND,
  caseLink,
  changesOf,
  data,
  isReturn,
  metricLink,
  problemOf,
  runLink,
  sidesOf,
  usualOf,
} from "./data.js";
import { badge, chooser, hint, html, linkTo, remember, route, section } from "./dom.js";
import {
  formatChange,
  formatCommit,
  formatCount,
  formatDay,
  formatFields,
  formatNumber,
  formatQuantity,
  formatShare,
  formatTime,
} from "./format.js";
import { casesSection } from "./run.js";
import { table } from "./table.js";

/** An improvement is news for this many runs. */
const RECENT_RUNS = 14;

/** @param {Change} change */
function isNews(change) {
  const age = data.series[change.series].values.length - change.end;
  return change.alert || (change.kind === "improved" && !isReturn(change) && age <= RECENT_RUNS);
}

/** Puts the larger change first. @param {Change} a @param {Change} b */
function bySize(a, b) {
  return Math.abs(Math.log(b.ratio)) - Math.abs(Math.log(a.ratio));
}

/** @param {string} title @param {string} tone @param {Child[]} items @param {string} none */
function newsCard(title, tone, items, none) {
  const most = 4;
  const list = (/** @type {Child[]} */ part) =>
    html(
      "ul",
      {},
      part.map((item) => html("li", {}, item)),
    );
  const rest = html(
    "details",
    {},
    html("summary", {}, `${items.length - most} more`),
    list(items.slice(most)),
  );
  return html(
    "section",
    { class: `panel padded news ${items.length > 0 ? tone : ""}` },
    html("h2", {}, html("b", {}, `${items.length}`), ` ${title}`),
    items.length > 0 ? list(items.slice(0, most)) : hint(none),
    items.length > most && rest,
  );
}

/** @param {Change} change */
function changeItem(change) {
  const series = data.series[change.series];
  const since = `${change.shape} since ${formatDay(data.runs[series.runs[change.begin]])}`;
  const commits = commitRange(...change.commits);
  return [
    html("div", {}, metricLink(series, sidesOf(change)), html("b", {}, formatChange(change.ratio))),
    html("small", {}, since, commits && [", in ", commits]),
    html("small", {}, change.leader && `led by ${change.leader}`),
    placeOf(series.track),
  ];
}

/** Names the suite and machine, if the report has several. @param {number} track */
function placeOf(track) {
  return data.tracks.length > 1 && html("small", {}, data.tracks[track].name);
}

/** @param {Problem} problem */
function problemItem({ kind, case: id, detail, run, counts }) {
  const subject =
    id === null ? runLink(data.runs[run]) : kind === "vanished" ? id : caseLink(data.runs[run], id);
  return [
    html("div", {}, html("span", {}, subject), html("b", {}, kind)),
    html("small", { title: detail }, !counts && "(not counted) ", detail),
    placeOf(data.runs[run].track),
  ];
}

/** @param {Data["suspects"][number]} suspect */
function suspectItem({ series, ratio }) {
  return [
    html("div", {}, metricLink(data.series[series]), html("b", {}, formatChange(ratio))),
    html("small", {}, "There are too few runs for an alert, but the latest look much worse."),
    placeOf(data.series[series].track),
  ];
}

function newsCards() {
  const news = data.changes.filter(isNews).sort(bySize);
  const items = (/** @type {string} */ kind) =>
    news.filter((change) => change.kind === kind).map(changeItem);
  return html(
    "div",
    { class: "cards" },
    data.runs.length > 1 && [
      newsCard("regressed", "bad", items("regressed"), `No regression stands${data.doubt}.`),
      newsCard("improved", "good", items("improved"), `None in the last ${RECENT_RUNS} runs.`),
    ],
    data.suspects.length > 0 && newsCard("suspected", "bad", data.suspects.map(suspectItem), ""),
    newsCard("failed", "warn", data.problems.map(problemItem), "The latest run is complete."),
  );
}

/** @param {Track} track */
function scoreSection(track) {
  const runAt = (/** @type {number} */ point) => data.runs[track.runs[point]];
  const chart = seriesChart({
    points: track,
    label: "Score",
    height: 190,
    format: formatNumber,
    describe: (point) => [
      html("b", {}, formatNumber(track.values[point])),
      html("div", {}, formatTime(runAt(point))),
      html("div", {}, `commit ${formatCommit(runAt(point).commit)}`),
    ],
    pick: (point) => location.assign(linkTo({ run: runAt(point).key })),
  });
  return section(
    `Score: ${formatNumber(track.values[track.values.length - 1])}`,
    hint("The geometric mean of the cases' speeds. It starts at 100, and higher is faster."),
    html("div", { class: "panel padded" }, chart),
  );
}

/** @param {Series} series @param {number} newestRun */
function metricRow(series, newestRun) {
  const latest = series.values[series.values.length - 1];
  const usual = usualOf(series);
  const previous = series.values.at(-2);
  const changes = changesOf(series);
  const change =
    changes.filter(({ alert }) => alert).sort(bySize)[0] ??
    changes.findLast(isNews) ??
    changes.findLast(({ reason, recovered }) => reason !== null && !recovered);
  const isOdd =
    usual && Math.abs(Math.log(latest / usual.level)) > Math.max(2 * BAND * usual.noise, 0.03);
  const isAbsent = series.runs.at(-1) !== newestRun;
  const problem = isAbsent ? problemOf(series) : undefined;
  const state = [
    change && stateBadge(change),
    isAbsent && badge(problem?.kind ?? "not in latest", problem ? "warn" : "plain"),
    !isAbsent && isOdd && badge("unusual run", "warn"),
  ].filter((drawn) => drawn instanceof Element);
  const urgency =
    (problem ? 3 : 0) + (change?.alert ? 4 : 0) + (change ? 2 : 0) + (isOdd && !isAbsent ? 1 : 0);
  return {
    series,
    latest,
    usual,
    change,
    state,
    urgency,
    step: previous ? latest / previous : null,
  };
}

/** @param {Series[]} all @param {boolean} hasHistory */
function metricTable(all, hasHistory) {
  const newestRun = all.reduce(
    (newest, series) => Math.max(newest, series.runs.at(-1) ?? 0, problemOf(series)?.run ?? 0),
    0,
  );
  const rows = all.map((series) => metricRow(series, newestRun));
  /** Makes a larger ratio the worse one. @param {Series} series @param {number | null} ratio */
  const badness = (series, ratio) => ratio && (series.better === "lower" ? ratio : 1 / ratio);
  const counts = new Map();
  for (const { key } of all) counts.set(key, (counts.get(key) ?? 0) + 1);
  /** @typedef {Column<(typeof rows)[number]>} MetricColumn */
  /** @type {MetricColumn} */
  const name = {
    title: "Metric",
    cell: ({ series }) => [
      metricLink(series),
      counts.get(series.key) > 1 && html("small", {}, formatFields(series.settings)),
    ],
    value: ({ series }) => series.key,
  };
  /** @type {MetricColumn} */
  const latest = {
    title: "Latest",
    cell: (row) => formatQuantity(row.latest, row.series.unit),
    value: (row) => row.latest,
    style: "figure",
  };
  /** @type {MetricColumn[]} */
  const columns = [
    name,
    { title: "Trend", cell: ({ series }) => sparkline(series), style: "wide" },
    { ...latest, style: "figure wide" },
    {
      title: "Last move",
      cell: ({ step }) => step !== null && formatChange(step),
      value: ({ series, step }) => badness(series, step),
      style: "figure wide",
    },
    {
      title: "Noise",
      cell: ({ usual }) => usual && formatShare(usual.noise),
      value: ({ usual }) => usual?.noise ?? null,
      style: "figure wide",
    },
    {
      title: "Change",
      cell: ({ change }) => change && formatChange(change.ratio),
      value: ({ series, change }) => badness(series, change?.ratio ?? null),
      style: "figure",
    },
    { title: "State", cell: ({ state }) => state, value: ({ urgency }) => -urgency },
  ];
  return table({
    name: "metrics",
    columns: hasHistory ? columns : [name, latest],
    rows,
    sort: "State",
    text: ({ series, state }) =>
      [series.key, formatFields(series.settings), ...state.map((drawn) => drawn.textContent)].join(
        " ",
      ),
  });
}

/** @returns {View} */
export function overview() {
  const newest = data.runs[data.runs.length - 1];
  const measured = data.tracks.filter((_, index) =>
    data.series.some(({ track }) => track === index),
  );
  const freshest = data.series.reduce(
    (best, series) => ((series.runs.at(-1) ?? 0) > (best.runs.at(-1) ?? 0) ? series : best),
    data.series[0],
  );
  const track =
    measured.find(({ name }) => name === route().get("track")) ??
    data.tracks[(freshest ?? newest).track];
  // A copied link must show this machine and branch, whichever finishes last tonight.
  remember({ track: track.name });
  /** @param {string} name */
  const choose = (name) => location.assign(linkTo({ ...Object.fromEntries(route()), track: name }));
  const series = data.series.filter((one) => data.tracks[one.track] === track);
  const about = [
    newest.commit && `commit ${formatCommit(newest.commit)}`,
    data.tracks[newest.track].name,
    formatCount(data.runs.length, "run"),
    data.skipped > 0 && `${formatCount(data.skipped, "damaged file")} skipped`,
    data.comparisons > 0 && `${formatCount(data.comparisons, "result")} of ab left out`,
  ];
  return {
    title: "Latest run",
    content: [
      html(
        "p",
        { class: "lead" },
        runLink(newest),
        about.map((part) => part && ` · ${part}`),
      ),
      newest.race && casesSection(newest),
      newsCards(),
      measured.length > 1 &&
        chooser(
          "Show",
          measured.map(({ name }) => [name, name]),
          track.name,
          choose,
        ),
      track.values.length > 1 && scoreSection(track),
      data.runs.length === 1 && !newest.race && casesSection(newest),
      section(
        "Metrics",
        metricTable(
          series,
          series.some(({ values }) => values.length > 1),
        ),
      ),
    ],
  };
}
