import { caseLink } from "./data.js";
import { bar, command, hint, html, section } from "./dom.js";
import { table } from "./table.js";

/** @param {string} name @param {Grid} grid @param {number} named the column that holds text */
function gridTable(name, [headings, ...rows], named) {
  /** @type {Column<string[]>[]} */
  const columns = headings.map((title, index) => ({
    title,
    cell: (row) => row[index],
    style: index === named || title === "Result" ? "indented" : "figure",
  }));
  return table({ name, columns, rows });
}

/** @param {Run} run @param {Race} race */
function speedupChart(run, race) {
  const [headings, ...rows] = race.ranking;
  const cell = (/** @type {number} */ row, /** @type {string} */ heading) =>
    rows[row][headings.indexOf(heading)];
  const bars = race.bars.map(({ id, share, accurate, wins }, row) => {
    const tone = wins ? "good" : accurate ? "plain" : "warn";
    const result = html("small", {}, (wins || !accurate) && ` ${cell(row, "Result")}`);
    return [
      html("span", { class: tone }, caseLink(run, id, cell(row, "Entry")), result),
      html("span", { class: tone }, bar(share)),
      html("b", {}, cell(row, "Speed-up")),
    ];
  });
  return html("div", { class: "panel padded race-bars", "aria-label": "Speed-ups" }, bars);
}

/** @param {Run} run @param {Race} race @returns {Child} */
export function raceSections(run, race) {
  return [
    section(
      "Race",
      race.verdict.map((sentence) => html("p", {}, sentence)),
      race.command && html("p", {}, command(race.command)),
      race.bars.length > 0 && [speedupChart(run, race), gridTable("entries", race.ranking, 1)],
      race.unranked.length > 0 &&
        hint(
          "These entries did not run: ",
          race.unranked.map(({ id, name }, index) => [index > 0 && ", ", caseLink(run, id, name)]),
          ".",
        ),
      race.remarks.map((sentence) => hint(sentence)),
    ),
    race.layers.length > 0 && section("Time in each layer", gridTable("layers", race.layers, 0)),
  ];
}
