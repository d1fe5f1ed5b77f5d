import { data, isReturn, runLink } from "./data.js";
import { badge, command, facts, html } from "./dom.js";
import { formatChange, formatCommit, formatQuantity } from "./format.js";
import { cellsTable } from "./table.js";

/** @param {Change} change */
export function stateBadge(change) {
  if (isReturn(change)) return badge("returned", "plain");
  if (change.kind === "improved") return badge("improved", "good");
  if (change.alert) return badge("regressed", "bad");
  if (change.recovered) return badge("recovered", "plain");
  if (change.confirmation?.outcome === "dismissed") return badge("dismissed", "plain");
  return badge(change.reason === null ? "not counted" : "acknowledged", "plain");
}

/** @param {string | null} before @param {string | null} after */
export function commitRange(before, after) {
  if (!before && !after) return null;
  const range = `${formatCommit(before)}..${formatCommit(after)}`;
  return html("code", {}, before === after ? `${formatCommit(after)} on both sides` : range);
}

/** @param {string[]} lines */
export function lineList(lines) {
  return lines.length > 0 && lines.map((line) => html("div", {}, line));
}

/** @param {Series} series @param {Change} change */
export function changeCard(series, change) {
  const [first, settled] = [change.begin, change.end].map((point) => data.runs[series.runs[point]]);
  const [before, after] = [change.before, change.after].map((v) => formatQuantity(v, series.unit));
  const { confirmation } = change;
  const isDrift = change.shape === "drift";
  return html(
    "article",
    { class: "panel padded" },
    html(
      "h3",
      {},
      stateBadge(change),
      formatChange(change.ratio),
      html("small", {}, `${before} → ${after}`),
    ),
    facts([
      [
        "When",
        isDrift
          ? ["A drift from ", runLink(first), " to ", runLink(settled)]
          : ["A step at ", runLink(first)],
      ],
      ["Commits", commitRange(...change.commits)],
      ["Changed", lineList(change.differences)],
      ["Checked", confirmation && `${confirmation.outcome}: ${confirmation.reason}`],
      ["Reason", change.reason],
      ["Reproduce", command(change.command)],
      ["Accept", change.alert && command(`userbench history DIR --ack ${change.id} --reason TEXT`)],
    ]),
    change.causes && cellsTable("causes", change.causes),
  );
}
