import { caseView } from "./case.js";
import { compareView } from "./compare.js";
import { data, runIndex } from "./data.js";
import { fill, hint, html, route } from "./dom.js";
import { metricView } from "./metric.js";
import { overview } from "./overview.js";
import { runsView, runView } from "./run.js";

/** @param {URLSearchParams} state @returns {View | undefined} */
function viewFor(state) {
  if (state.has("metric")) {
    const series =
      data.series.find(({ id }) => id === state.get("id")) ??
      data.series.findLast(({ key }) => key === state.get("metric"));
    return series && metricView(series);
  }
  if (state.has("run")) {
    const run = data.runs[runIndex(state.get("run"))];
    const caseId = state.get("case");
    return run && (caseId === null ? runView(run) : caseView(run, caseId));
  }
  if (state.has("a")) {
    const indexes = ["a", "b"].map((side) => runIndex(state.get(side)));
    return indexes.includes(-1) ? undefined : compareView(indexes);
  }
  return state.get("view") === "runs" ? runsView() : overview();
}

function show() {
  const { title, content } = viewFor(route()) ?? {
    title: "Not in this report",
    content: hint("The link names a metric or a run that this report does not have."),
  };
  const heading = html("h1", { tabindex: -1 }, title);
  document.title = `${title} · userbench`;
  for (const main of document.getElementsByTagName("main")) fill(main, [heading, content]);
  return heading;
}

addEventListener("hashchange", () => {
  show().focus({ preventScroll: true });
  scrollTo(0, 0);
});
show();
