import { breakable, fill, hint, html, remember, route } from "./dom.js";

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

/** Each word must be in the text; `*` and `?` are as in a glob. @param {string} query */
function matcherFor(query) {
  const patterns = query.split(/\s+/).map((word) => {
    const literal = word.replace(/[.+^${}()|[\]\\]/g, "\\$&");
    return new RegExp(literal.replace(/\*+/g, "\\S*").replaceAll("?", "\\S"), "i");
  });
  return (/** @type {string} */ text) => patterns.every((pattern) => pattern.test(text));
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
 * @param {Column<Row>} [options.weight] in the table's own order, it shows the rows largest in this
 */
export function table({ name, columns, rows, sort = "", text, limit = ROWS_AT_FIRST, weight }) {
  let order = route().get(`sort-${name}`) ?? sort;
  let query = route().get(`find-${name}`) ?? "";
  const body = html("tbody");
  const footer = html("div", { class: "more", role: "status" });

  const headings = columns.map((column) => {
    const reorder = () => {
      const first = column.style?.includes("figure") ? `-${column.title}` : column.title;
      const orders = [first, first === column.title ? `-${first}` : column.title];
      // A table with an order of its own, such as a tree, returns to that with the third click.
      if (sort === "") orders.push("");
      order = orders[(orders.indexOf(order) + 1) % orders.length];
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
    const matches = matcherFor(query);
    const found = rows.filter((row) => matches(text?.(row) ?? ""));
    const largest = new Set(sortedRows(found, weight, true).slice(0, limit));
    const shown =
      sorting < 0
        ? found.filter((row) => largest.has(row))
        : sortedRows(found, columns[sorting], descending).slice(0, limit);
    const cells = (/** @type {Row} */ row) =>
      columns.map((column) => html("td", { class: column.style ?? null }, column.cell(row)));
    fill(
      body,
      shown.map((row) => html("tr", {}, cells(row))),
    );

    const showAll = () => {
      const firstNew = limit;
      limit = Infinity;
      draw();
      body.rows[firstNew].tabIndex = -1;
      body.rows[firstNew].focus({ preventScroll: true });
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

/** @type {Record<string, number>} */
const UNIT_SIZES = { us: 1e3, ms: 1e6, s: 1e9, KB: 2 ** 10, MB: 2 ** 20, GB: 2 ** 30 };

/** The size of a figure such as "1.2ms" or "3 MiB", by which it sorts. @param {string} cell */
function sizeOf(cell) {
  const [, number, unit] = cell.match(/([-+]?\d[\d.]*(?:e[-+]?\d+)?) ?([a-zA-Z]*)/) ?? [];
  return number ? Number(number) * (UNIT_SIZES[unit.replace("iB", "B")] ?? 1) : null;
}

/** @param {Cells} cells @returns {Column<string[]>[]} */
export function columnsOf({ headings, texts }) {
  return headings.map((title, index) => ({
    title,
    cell: (row) => (texts[index] ? breakable(row[index]) : row[index]),
    value: (row) => (texts[index] ? row[index].trim() : sizeOf(row[index])),
    style: texts[index] ? "words" : "figure",
  }));
}

/**
 * Lays out a table that the terminal prints.
 * @param {string} name
 * @param {Cells} cells
 * @param {number} [limit] how many rows it shows at first; a table with a limit can be searched
 */
export function cellsTable(name, cells, limit) {
  const text = limit ? (/** @type {string[]} */ row) => row.join(" ") : undefined;
  return table({ name, columns: columnsOf(cells), rows: cells.rows, text, limit });
}

/** Lays out a tree of modules. @param {string} name @param {Cells} cells */
export function treeTable(name, cells) {
  const columns = columnsOf(cells);
  const weight = columns.find(({ title }) => title === "Total");
  return table({
    name,
    columns,
    rows: cells.rows,
    text: (row) => row.join(" "),
    limit: 25,
    weight,
  });
}
