// The report's tables, and their rows for a view.

const getElement = (id) => document.getElementById(id);
const hasLags = edges.some((edge) => edge.lag > 0);
const isVarying = (rows, field) => rows.some((row) => row[field] !== rows[0][field]);
const variableRows = convertToRecords(payload.variables);
const differenceRows = convertToRecords(payload.differences);

const EDGE_TYPE_LABELS = {
  directed: "causes",
  undirected: "direction unknown",
  bidirected: "hidden common cause",
};
const INTERVAL_HEADING = payload.hasModelledData ? "95% interval" : "Range in resamples";

function describeEdgeType(edge) {
  const qualifiers = [edge.nonlinear && "nonlinear", edge.is_unstable && "unstable"];
  return [EDGE_TYPE_LABELS[edge.edge_type], ...qualifiers].filter(Boolean).join(", ");
}

const edgesTable = new Table(
  getElement("edges-table"),
  edges.some((edge) => edge.is_self_loop) ? "row" : "edge",
  [
    hasGroups && makeTextColumn("Group", (edge) => payload.groups[edge.group_index]),
    makeVariableColumn("First variable", "source_index"),
    {
      ...makeTextColumn("Edge", describeEdgeType),
      renderCell: (edge) =>
        createEdgeLink(edge, `${EDGE_SYMBOLS[edge.edge_type]} ${describeEdgeType(edge)}`),
    },
    makeVariableColumn("Second variable", "target_index"),
    "level" in payload.edges && makeTextColumn("Strongest level", (edge) => edge.level),
    hasLags && makeNumberColumn("Lag", (edge) => edge.lag, String),
    makeNumberColumn("Standardised weight", (edge) => edge.std_weight, formatFixed),
    makeNumberColumn("Weight", (edge) => edge.weight),
    "weight_low" in payload.edges
      ? {
          ...makeNumberColumn(INTERVAL_HEADING, (edge) => edge.weight_low),
          renderCell: (edge) => formatInterval(edge.weight_low, edge.weight_high),
        }
      : makeNumberColumn("Standard error", (edge) => edge.std_error),
    "presence" in payload.edges &&
      makeNumberColumn("Presence", (edge) => edge.presence, formatFixed),
    "direction" in payload.edges
      ? makeNumberColumn("Agreement", (edge) => edge.direction, formatFixed)
      : makeNumberColumn("Support", (edge) => edge.direction_support, formatFixed),
    hasGroups && makeNumberColumn("q-value of difference", (edge) => edge.q_value, formatPValue),
  ],
  { isHighlighted: (edge) => edge.is_differential },
);

const variablesTable = new Table(getElement("variables-table"), hasGroups ? "row" : "variable", [
  hasGroups && makeTextColumn("Group", (row) => row.group),
  makeVariableColumn("Variable", "node_index"),
  isVarying(nodes, "role") && makeTextColumn("Role", (row) => nodes[row.node_index].role),
  isVarying(nodes, "library") && makeTextColumn("Table", (row) => nodes[row.node_index].library),
  isVarying(variableRows, "scale") && makeTextColumn("Scale", (row) => row.scale),
  makeNumberColumn("Causes", (row) => row.causes, String),
  makeNumberColumn("Effects", (row) => row.effects, String),
  makeNumberColumn("Undirected", (row) => row.undirected, String),
  edges.some((edge) => edge.edge_type === "bidirected") &&
    makeNumberColumn("Bidirected", (row) => row.bidirected, String),
  makeNumberColumn("Total effect", (row) => row.total_effect, formatFixed),
  "prevalence" in payload.variables &&
    makeNumberColumn("Prevalence", (row) => row.prevalence, formatFixed),
  nodes.some((node) => node.is_flagged) &&
    makeTextColumn("Flags", (row) => nodes[row.node_index].flags),
]);

const differencesTable =
  hasGroups &&
  new Table(
    getElement("differences-table"),
    "tested edge",
    [
      makeVariableColumn("First variable", "source_index"),
      makeVariableColumn("Second variable", "target_index"),
      "level" in payload.differences && makeTextColumn("Level", (row) => row.level),
      "lag" in payload.differences && makeNumberColumn("Lag", (row) => row.lag, String),
      ...payload.groups.map((group, index) =>
        makeNumberColumn(`Refitted weight in ${group}`, (row) => row[`weight${index}`]),
      ),
      makeNumberColumn("q-value", (row) => row.q_value, formatPValue),
    ],
    { isHighlighted: (row) => row.q_value !== null && row.q_value <= style.maxDifferenceQValue },
  );

new Table(getElement("dependent-table"), "dependent pair", [
  hasGroups && makeTextColumn("Group", (row) => row.group),
  makeTextColumn("Variable", (row) => row.first),
  makeTextColumn("And", (row) => row.second),
  makeNumberColumn("Statistic", (row) => row.statistic),
  makeNumberColumn("p-value", (row) => row.p_value, formatPValue),
]).setRows(convertToRecords(payload.dependentPairs));

/** Return the rows of the variables table, with the degrees of the nodes in `view`. */
function buildVariableRows(view, { showIsolated }) {
  const degrees = payload.groups.map(() => new Map());
  const getDegrees = (groupIndex, id) => {
    if (!degrees[groupIndex].has(id))
      degrees[groupIndex].set(id, { causes: 0, effects: 0, undirected: 0, bidirected: 0 });
    return degrees[groupIndex].get(id);
  };
  for (const edge of dropSelfLoops(view.filteredEdges)) {
    const isDirected = edge.edge_type === "directed";
    getDegrees(edge.group_index, edge.source_index)[isDirected ? "effects" : edge.edge_type] += 1;
    getDegrees(edge.group_index, edge.target_index)[isDirected ? "causes" : edge.edge_type] += 1;
  }
  return variableRows
    .map((row) => ({ ...row, groupIndex: hasGroups ? payload.groups.indexOf(row.group) : 0 }))
    .filter(
      ({ groupIndex, node_index: id }) =>
        view.groupIndices.includes(groupIndex) &&
        (showIsolated || view.selectedIds?.has(id) || degrees[groupIndex].has(id)),
    )
    .map((row) => ({ ...row, ...getDegrees(row.groupIndex, row.node_index) }))
    .sort((a, b) => b.total_effect - a.total_effect);
}

function renderTables(view, state) {
  edgesTable.setRows(view.filteredEdges);
  variablesTable.setRows(buildVariableRows(view, state));
  if (hasGroups) differencesTable.setRows(differenceRows.filter(view.isIncident));
}
