// The forest plot of the associations of one covariate, outcome or pair of tables.

const FOREST_ROW_COUNT = 12; // These, the heading and the summary fit on a laptop's screen.
const getPairKey = (ids) => ids.toSorted((a, b) => a - b).join();
/** The strongest causal edge between each two nodes. */
const edgesByPair = new Map(
  edges
    .filter((edge) => edge.edge_type !== "bidirected")
    .reverse()
    .map((edge) => [getPairKey(getEndpoints(edge)), edge]),
);
let renderedForestIndex = null;

/** Return the arrow from the node `from` to the node `to`, linked to its edge if there is one. */
function renderStep(from, to) {
  const edge = edgesByPair.get(getPairKey([from, to]));
  if (!edge) return "→"; // The levels of a group are no nodes.
  const isReversed = edge.edge_type === "directed" && edge.target_index === from;
  return createEdgeLink(edge, isReversed ? "←" : EDGE_SYMBOLS[edge.edge_type]);
}

function describeRelation(row) {
  if (row.direct) return "direct";
  if (row.via.length) return "indirect";
  if (row.q_value > style.maxAssociationQValue) return "not significant";
  return row.isTestedOnly ? "too rare for the network" : "no path found";
}

/** Return "direct" with a link to the edge, or the path that explains the association. */
function renderRelation(row) {
  const edge = edgesByPair.get(getPairKey(getEndpoints(row)));
  if (row.direct) return createHtml("strong", {}, edge ? createEdgeLink(edge, "direct") : "direct");
  if (!row.via.length) return createHtml("span", { class: "muted" }, describeRelation(row));
  const ids = [row.source_index, ...row.via, row.target_index];
  const labels = [
    row.source_label,
    ...row.via.map((id) => (id in nodes ? createNodeLink(nodes[id]) : "the group")),
    row.target_label,
  ];
  return labels.flatMap((label, index) =>
    index ? [" ", renderStep(ids[index - 1], ids[index]), " ", label] : [label],
  );
}

/** A taxon that is too rare for the network has a label, but no node. */
function makeEndpointColumn(heading, end, getSuffix = () => "") {
  return {
    ...makeTextColumn(heading, (row) => row[`${end}_label`]),
    renderCell: (row) => {
      const node = nodes[row[`${end}_index`]];
      return [node ? createNodeLink(node) : row[`${end}_label`], getSuffix(row)];
    },
  };
}

function formatForestHeading({ name, role, testCount, discoveryCount, directCount }) {
  const [noun, relation] =
    role === "tables" ? ["pair", "between the tables"] : ["variable", `with ${name}`];
  const threshold = `(q ≤ ${style.maxAssociationQValue})`;
  if (!discoveryCount)
    return `None of ${formatCount(testCount, noun)} is associated ${relation} ${threshold}`;
  return (
    `${formatCount(discoveryCount, noun, testCount)} ${discoveryCount > 1 ? "are" : "is"} associated ` +
    `${relation} ${threshold}, ${directCount.toLocaleString("en")} directly`
  );
}

function renderForest(index) {
  const forest = payload.forests[index];
  if (!forest || index === renderedForestIndex) return;
  renderedForestIndex = index;
  const rows = convertToRecords(forest.rows).map((row) => ({
    ...row,
    isTestedOnly: row.target_index < 0 || (forest.role !== "covariate" && row.source_index < 0),
  }));
  const getOtherLevels = (row) => {
    const levels = row.level.split(", ").filter((level) => level && level !== forest.name);
    return levels.length ? ` (${levels.join(", ")})` : "";
  };
  const table = new Table(
    getElement("forest-table"),
    forest.discoveryCount ? "association" : "strongest test",
    [
      forest.role !== "covariate" &&
        makeEndpointColumn(forest.role === "tables" ? "First variable" : "Variable", "source"),
      forest.role !== "outcome" &&
        makeEndpointColumn(
          forest.role === "tables" ? "Second variable" : "Variable",
          "target",
          getOtherLevels,
        ),
      makeForestColumn(rows, (row) => ({
        estimate: row.effect * row.scale,
        low: row.low * row.scale,
        high: row.high * row.scale,
        isFilled: row.direct,
      })),
      makeEstimateColumn("Effect (95% interval)", "effect", "low", "high"),
      makeNumberColumn("q-value", (row) => row.q_value, formatPValue),
      { ...makeTextColumn("In the network", describeRelation), renderCell: renderRelation },
    ],
    { limit: FOREST_ROW_COUNT },
  );
  table.setRows(rows);
  getElement("forest-heading").textContent = formatForestHeading(forest);
  getElement("forest-caption").textContent = [
    `${forest.description}, adjusted for the covariates and the design. Log-scale variables are in natural logs.`,
    forest.isRescaled && "The plot shows the other variables in standard deviations.",
    rows.length < forest.discoveryCount &&
      `The page holds the ${formatCount(rows.length, "lowest q-value")}.`,
  ]
    .filter(Boolean)
    .join(" ");
  [...getElement("forest-tabs").children].forEach((tab, tabIndex) =>
    tab.setAttribute("aria-pressed", tabIndex === index),
  );
}

if (payload.forests.length > 1) {
  const tabs = payload.forests.map(({ name, discoveryCount }, forest) => {
    const tab = createHtml(
      "button",
      { type: "button" },
      `${name} (${discoveryCount.toLocaleString("en")})`,
    );
    tab.addEventListener("click", () => navigateToState({ forest }));
    return tab;
  });
  getElement("forest-tabs").append(...tabs);
}
