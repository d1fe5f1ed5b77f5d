import { fill, hint, html, remember, route } from "./dom.js";

const ROWS_AT_FIRST = 300;
const collator = new Intl.Collator("en", { numeric: true });

/**
 * Unknown values come last, whichever way it sorts.
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row> | undefined} column
 * @param {boolean} descending
 */
function sortedRows(rows, column, descending) {
  const value = column?.value;
  if (!value) return rows;
  return rows.toSorted((left, right) => {
    const [a, b] = [value(left), value(right)];
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    const order = typeof a === "number" ? a - Number(b) : collator.compare(a, String(b));
    return descending ? -order : order;
  });
}

/**
 * A table that sorts by its headings. Its order and its search are part of the view's link.
 * @template Row
 * @param {object} options
 * @param {string} options.name what its rows are, in the plural
 * @param {Column<Row>[]} options.columns
 * @param {Row[]} options.rows
 * @param {string} [options.sort] a column's title, after "-" for descending
 * @param {(row: Row) => string} [options.text] what a search looks through
 * @param {number} [options.limit] how many rows it shows until asked for all
 */
export function table({ name, columns, rows, sort = "", text, limit = ROWS_AT_FIRST }) {
  let order = route().get(`sort-${name}`) ?? sort;
  let query = route().get(`find-${name}`) ?? "";
  const body = html("tbody");
  const footer = html("div", { class: "more", role: "status" });

  const headings = columns.map((column) => {
    const reorder = () => {
      const first = column.style?.includes("figure") ? `-${column.title}` : column.title;
      order = order === first ? (first === column.title ? `-${first}` : column.title) : first;
      remember({ [`sort-${name}`]: order });
      draw();
    };
    const title = column.value ? html("button", { click: reorder }, column.title) : column.title;
    return html("th", { scope: "col", class: column.style ?? null }, title);
  });

  function draw() {
    const descending = order.startsWith("-");
    const sorting = columns.findIndex(({ title }) => title === order.slice(descending ? 1 : 0));
    for (const [index, heading] of headings.entries()) {
      heading.ariaSort = index !== sorting ? null : descending ? "descending" : "ascending";
    }
    const words = query.toLowerCase().split(/\s+/);
    const found = rows.filter((row) =>
      words.every((word) => !word || text?.(row).toLowerCase().includes(word)),
    );
    const shown = sortedRows(found, columns[sorting], descending).slice(0, limit);
    const cells = (/** @type {Row} */ row) =>
      columns.map((column) => html("td", { class: column.style ?? null }, column.cell(row)));
    fill(
      body,
      shown.map((row) => html("tr", {}, cells(row))),
    );

    const showAll = () => {
      limit = Infinity;
      draw();
    };
    fill(footer, [
      found.length === 0 && hint(query ? `No ${name} match.` : `No ${name}.`),
      found.length > limit &&
        html("button", { click: showAll }, `Show all ${found.length} ${name}`),
    ]);
  }

  const search = html("input", {
    type: "search",
    value: query,
    placeholder: `Search ${name}`,
    "aria-label": `Search ${name}`,
    input: () => {
      query = search.value;
      remember({ [`find-${name}`]: query });
      draw();
    },
  });
  draw();
  const grid = html(
    "table",
    { "aria-label": name },
    html("thead", {}, html("tr", {}, headings)),
    body,
  );
  return [text && search, html("div", { class: "panel scrolls" }, grid, footer)];
}
