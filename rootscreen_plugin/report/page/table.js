// A paginated table that can be sorted by any column.

const INITIAL_ROW_COUNT = 20;
const ROW_COUNT_INCREMENT = 500;
const PRINTED_ROW_COUNT = 1000;
const tablesByContainer = new Map();
addEventListener("beforeprint", () =>
  tablesByContainer.forEach((table) => table.renderRows(Math.max(table.limit, PRINTED_ROW_COUNT))),
);
addEventListener("afterprint", () => tablesByContainer.forEach((table) => table.renderRows()));

function formatNumber(value) {
  if (value === null || value === undefined) return "";
  const magnitude = Math.abs(value);
  const text =
    magnitude && (magnitude < 0.001 || magnitude >= 1e6)
      ? value.toExponential(1)
      : String(Number(value.toPrecision(3)));
  return text.replaceAll("-", "−");
}

const formatFixed = (value) => (value === null ? "" : value.toFixed(2).replace("-", "−"));
/** A smaller p-value underflows to 0. */
const formatPValue = (value) =>
  value !== null && value < 1e-300 ? "< 1e−300" : formatNumber(value);
const formatInterval = (low, high) =>
  (low ?? null) === null ? "" : `${formatNumber(low)} to ${formatNumber(high)}`;

function createNodeLink(node) {
  const text = node.label + (node.is_flagged ? "†" : "");
  return createHtml("a", { href: `#focus=${node.id}`, title: node.name }, text);
}

function createEdgeLink(edge, text) {
  const title = `Show the data of ${formatEdgeName(edge)}`;
  return createHtml("a", { href: `#edge=${edge.id}`, class: "edge-link", title }, text);
}

/** A column has a heading, a function for its sort key, and a function for its cell content. */
const makeTextColumn = (heading, getValue) => ({ heading, getValue, renderCell: getValue });
const makeNumberColumn = (heading, getValue, format = formatNumber) => ({
  heading,
  getValue,
  renderCell: (row) => format(getValue(row)),
  isNumeric: true,
});

function makeVariableColumn(heading, field) {
  const renderCell = (row) => createNodeLink(nodes[row[field]]);
  return { heading, getValue: (row) => nodes[row[field]].label, renderCell };
}

const getColumnClass = (column) => column.className ?? (column.isNumeric ? "number" : null);

class Table {
  /** An entry of `columns` is false if this result lacks that column. */
  constructor(
    container,
    noun,
    columns,
    { isHighlighted = () => false, limit = INITIAL_ROW_COUNT } = {},
  ) {
    Object.assign(this, {
      noun,
      isHighlighted,
      columns: columns.filter(Boolean),
      rows: [],
      limit,
      order: null,
    });
    this.headers = this.columns.map((column) => {
      const button = createHtml("button", { type: "button" }, column.heading);
      button.addEventListener("click", () => this.sortByColumn(column));
      return createHtml("th", { scope: "col", class: getColumnClass(column) }, button);
    });
    this.body = createHtml("tbody");
    this.status = createHtml("span");
    this.moreButton = createHtml("button", { type: "button" });
    this.moreButton.addEventListener("click", () =>
      this.renderRows((this.limit += ROW_COUNT_INCREMENT)),
    );
    this.wrapper = createHtml(
      "div",
      { class: "table" },
      createHtml(
        "table",
        {},
        createHtml("thead", {}, createHtml("tr", {}, this.headers)),
        this.body,
      ),
    );
    container.replaceChildren(
      this.wrapper,
      createHtml("p", { class: "pager" }, this.status, this.moreButton),
    );
    tablesByContainer.set(container, this);
  }

  setRows(rows) {
    this.rows = rows;
    this.renderRows();
  }

  /** Sort numbers in descending and text in ascending order. A second click reverses the order. */
  sortByColumn(column) {
    const sign = this.order?.column === column ? -this.order.sign : column.isNumeric ? -1 : 1;
    this.order = { column, sign };
    this.columns.forEach((other, index) => {
      this.headers[index].setAttribute(
        "aria-sort",
        other !== column ? "none" : sign > 0 ? "ascending" : "descending",
      );
    });
    this.renderRows();
  }

  getSortedRows() {
    if (!this.order) return this.rows;
    const { column, sign } = this.order;
    const compare = column.isNumeric
      ? (a, b) => a - b
      : new Intl.Collator("en", { numeric: true }).compare;
    return this.rows
      .map((row) => [column.getValue(row), row])
      .sort(([a], [b]) => (a === null) - (b === null) || sign * compare(a, b))
      .map(([, row]) => row);
  }

  renderRows(limit = this.limit) {
    const visibleRows = this.getSortedRows().slice(0, limit);
    const renderCells = (row) =>
      this.columns.map((column) =>
        createHtml("td", { class: getColumnClass(column) }, column.renderCell(row)),
      );
    this.body.replaceChildren(
      ...visibleRows.map((row) =>
        createHtml(
          "tr",
          { class: this.isHighlighted(row) ? "highlighted" : null },
          renderCells(row),
        ),
      ),
    );
    const hiddenCount = this.rows.length - visibleRows.length;
    this.wrapper.hidden = !visibleRows.length;
    this.status.textContent = `${hiddenCount ? "The first " : ""}${formatCount(visibleRows.length, this.noun, this.rows.length)}.`;
    this.moreButton.hidden = !hiddenCount;
    this.moreButton.textContent =
      hiddenCount > ROW_COUNT_INCREMENT ? `List ${ROW_COUNT_INCREMENT} more` : "List them all";
  }
}
