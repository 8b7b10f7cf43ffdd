// The payload that Python embeds, and the view of it that a state selects.

const payload = JSON.parse(document.getElementById("payload").textContent);
const style = payload.style;

/** Convert a table stored by column to row objects, each with its index as `id`. */
function convertToRecords(columns) {
  const names = Object.keys(columns);
  return (columns[names[0]] ?? []).map((_, id) => ({
    id,
    ...Object.fromEntries(names.map((name) => [name, columns[name][id]])),
  }));
}

/** Normalise case, brackets and underscores, which a search ignores. */
function normaliseText(text) {
  return text
    .toLowerCase()
    .replace(/[[\]]/g, "")
    .replace(/[\s_]+/g, " ")
    .trim();
}

const nodes = convertToRecords(payload.nodes);
const edges = convertToRecords(payload.edges);
const hasGroups = payload.groups.length > 1;
const edgeSubsets = new Map(
  Object.entries(payload.edgeSubsets).map(([kind, ids]) => [kind, new Set(ids)]),
);
const excludedVariables = convertToRecords(payload.excluded);
const EDGE_SYMBOLS = { directed: "→", undirected: "—", bidirected: "↔" };

/** Return a phrase such as "1 edge", or "3 of 20 edges" if `count` is not `total`. */
function formatCount(count, noun, total = count) {
  const prefix = count === total ? "" : `${count.toLocaleString("en")} of `;
  return `${prefix}${total.toLocaleString("en")} ${noun}${total === 1 ? "" : "s"}`;
}

/** Append a full stop, unless `text` ends in one, as "Dorea sp." does. */
const endSentence = (text) => (text.endsWith(".") ? text : `${text}.`);

/** Return the variables that match every word of `search`, best first, and the exact match. */
function searchVariables(variables, search) {
  const query = normaliseText(search);
  const words = query.split(" ");
  const ranked = [];
  for (const variable of variables) {
    variable.searchKeys ??= [variable.name, variable.label, variable.lineage ?? ""].map(
      normaliseText,
    );
    const [name, label] = variable.searchKeys;
    if (!words.every((word) => variable.searchKeys.some((key) => key.includes(word)))) continue;
    const isExact = name === query || label === query;
    const tests = [
      variable.name === search,
      isExact,
      label.startsWith(query),
      label.includes(query),
      true,
    ];
    ranked.push({ variable, isExact, rank: tests.indexOf(true) });
  }
  const { compare } = new Intl.Collator("en", { numeric: true });
  ranked.sort((a, b) => a.rank - b.rank || compare(a.variable.label, b.variable.label));
  return {
    matches: ranked.map(({ variable }) => variable),
    exactMatch: ranked[0]?.isExact ? ranked[0].variable : null,
  };
}

/** Return the match to open: an exact or sole one, or the best if no layout can show them all. */
function selectSearchFocus({ matches, exactMatch }, groupEdges, layouts) {
  if (exactMatch || matches.length < 2) return exactMatch ?? matches[0] ?? null;
  const ids = new Set(matches.map((node) => node.id));
  const incident = groupEdges.filter((edge) => getEndpoints(edge).some((id) => ids.has(id)));
  const isDrawable = layouts.some(
    (layout) => !layout.isLarge && incident.every((edge) => isInLayout(edge, layout)),
  );
  return isDrawable && dropSelfLoops(incident).length ? null : matches[0];
}

const getEndpoints = (edge) => [edge.source_index, edge.target_index];
const dropSelfLoops = (edgeList) => edgeList.filter((edge) => !edge.is_self_loop);
const isInLayout = (edge, layout) => edge.is_self_loop || edge.key in layout.edgePaths;

/** Return the minimum weight, in steps of the slider, at which the edges fit a default layout. */
function computeDefaultThreshold(candidates, layouts) {
  const edgeCounts = layouts
    .filter((layout) => !layout.isLarge)
    .map((layout) => {
      const index = candidates.findIndex((edge) => !isInLayout(edge, layout));
      return index < 0 ? candidates.length : index;
    });
  const capacity = Math.max(...edgeCounts);
  if (capacity === candidates.length) return 0;
  const lower = Math.floor(100 * Math.abs(candidates[capacity].std_weight)) / 100;
  const upper = Math.round(100 * lower + 1) / 100;
  const keptCount = candidates.filter((edge) => Math.abs(edge.std_weight) >= upper).length;
  return 2 * keptCount >= capacity ? upper : lower; // Nearly equal weights must not all be hidden.
}

/** Select what the diagram, the caption and the tables display, so that they are consistent. */
function selectView(state) {
  const groupIndices = state.group === null ? [...payload.groups.keys()] : [state.group];
  const layouts = payload.layouts.filter(
    (layout) => layout.isLarge || layout.panelCount >= groupIndices.length,
  );
  const groupEdges = edges.filter((edge) => groupIndices.includes(edge.group_index));
  const isOfKind = (edge) => state.kind === "all" || edgeSubsets.get(state.kind).has(edge.id);
  const found = normaliseText(state.search) ? searchVariables(nodes, state.search) : null;
  const matches = found && found.matches;
  const focus = nodes[state.focus] ?? (found && selectSearchFocus(found, groupEdges, layouts));
  const selectedNodes = focus ? [focus] : matches;
  const selectedIds = selectedNodes && new Set(selectedNodes.map((node) => node.id));
  const isIncident = (edge) => !selectedIds || getEndpoints(edge).some((id) => selectedIds.has(id));
  const threshold =
    state.weight ??
    (selectedIds
      ? 0
      : computeDefaultThreshold(dropSelfLoops(groupEdges).filter(isOfKind), layouts));
  const candidateEdges = groupEdges.filter(isIncident);
  const passesFilter = (edge) =>
    isOfKind(edge) &&
    Math.abs(edge.std_weight) >= threshold &&
    (edge.presence ?? 0) >= state.presence;
  // An edge that passes in one group is kept in all, or the filter would create false differences.
  const keys = new Set(candidateEdges.filter(passesFilter).map((edge) => edge.key));
  const filteredEdges = candidateEdges.filter((edge) => keys.has(edge.key));
  const edgeCounts = layouts.map(
    (layout) => filteredEdges.filter((edge) => isInLayout(edge, layout)).length,
  );
  return {
    groupIndices,
    threshold,
    matches,
    selectedIds,
    isIncident,
    candidateEdges,
    filteredEdges,
    focus,
    layout: layouts[edgeCounts.indexOf(Math.max(...edgeCounts))],
    colourScheme: payload.colourSchemes.find((scheme) => scheme.name === state.colour),
  };
}

/** Partition the edges of the node `id` by the role of their other endpoint. */
function partitionIncidentEdges(id, edgeList) {
  const incident = dropSelfLoops(edgeList).filter((edge) => getEndpoints(edge).includes(id));
  return {
    causes: incident.filter((edge) => edge.edge_type === "directed" && edge.target_index === id),
    effects: incident.filter((edge) => edge.edge_type === "directed" && edge.source_index === id),
    undirected: incident.filter((edge) => edge.edge_type !== "directed"),
  };
}
