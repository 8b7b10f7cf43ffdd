// The total effects of the variable in focus.

let effectsBySource = null; // Built on first use, as it can have many rows.

function renderTotalEffects({ focus, groupIndices }) {
  getElement("effects").hidden = !focus;
  if (!focus) return;
  effectsBySource ??= Map.groupBy(
    convertToRecords(payload.totalEffects),
    (row) => row.source_index,
  );
  const rows = (effectsBySource.get(focus.id) ?? []).filter((row) =>
    groupIndices.includes(row.group_index),
  );
  const totalCount = groupIndices.reduce(
    (sum, index) => sum + payload.totalEffectCounts[index][focus.id],
    0,
  );
  const getStandardisedInterval = (row) => {
    const [estimate, low, high] = [row.effect, row.effect_low, row.effect_high].map(
      (value) => (value ?? NaN) * (row.std_effect / row.effect),
    );
    return { estimate, low, high, isFilled: row.identified };
  };
  const columns = [
    hasGroups && makeTextColumn("Group", (row) => payload.groups[row.group_index]),
    makeVariableColumn("On", "target_index"),
    rows.some((row) => row.level) && makeTextColumn("Level", (row) => row.level),
    hasLags && makeNumberColumn("Lag", (row) => row.lag, String),
    makeForestColumn(rows, getStandardisedInterval),
    makeEstimateColumn("Total effect (95% interval)", "effect", "effect_low", "effect_high"),
    makeTextColumn("Identified", (row) => (row.identified ? "yes" : "no")),
  ];
  new Table(getElement("effects-table"), "total effect", columns).setRows(rows);
  getElement("effects-table").hidden = !rows.length;
  getElement("effects-heading").textContent = `Total effects of ${focus.label}`;
  getElement("effects-caption").textContent = totalCount
    ? "The change per unit of this variable, summed over all paths; the plot is in standard " +
      "deviations. An open marker is not identified: it depends on an undirected or bidirected edge." +
      (rows.length < totalCount
        ? ` The page holds the largest ${formatCount(rows.length, "effect", totalCount)}.`
        : "")
    : "No path of the network starts at this variable.";
}
