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
    // Another machine's series has the same key, so a link with an id takes no other.
    const series = state.has("id")
      ? data.series.find(({ id }) => id === state.get("id"))
      : data.series.findLast(({ key }) => key === state.get("metric"));
    return series && metricView(series);
  }
  if (state.has("run")) {
    const run = data.runs[runIndex(state.get("run"))];
    const caseId = state.get("case");
    return run && (caseId === null ? runView(run) : caseView(run, caseId));
  }
  if (state.has("a")) {
    const indexes = ["a", "b"].map((side) => runIndex(state.get(side)));
    return indexes.includes(-1) ? undefined : compareView(indexes.toSorted((a, b) => a - b));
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

/** Where the reader was in this view, until the page is tall enough to go there again. */
let pendingScroll = 0;

function restoreScroll() {
  if (pendingScroll === 0) return;
  scrollTo(0, pendingScroll);
  if (scrollY >= pendingScroll - 1) pendingScroll = 0;
}

history.scrollRestoration = "manual";
addEventListener("click", () => history.replaceState({ scroll: scrollY }, ""), { capture: true });
addEventListener("grown", restoreScroll);
addEventListener("hashchange", () => {
  const wasChoosing = document.activeElement instanceof HTMLSelectElement;
  pendingScroll = history.state?.scroll ?? (wasChoosing ? scrollY : 0);
  const heading = show();
  ((wasChoosing && document.querySelector("select")) || heading).focus({ preventScroll: true });
  scrollTo(0, 0);
  restoreScroll();
});
show();
