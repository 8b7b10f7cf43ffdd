// The view of one node: its causes on the left, its effects on the right, undirected edges below.

const MAX_EDGES_PER_SIDE = 40;

/** Return 25 points on the cubic Bézier curve with the control points a, b, c and d. */
function sampleBezierCurve(a, b, c, d) {
  return Array.from({ length: 25 }, (_, index) => {
    const [t, s] = [index / 24, 1 - index / 24];
    return [0, 1].map(
      (k) => s ** 3 * a[k] + 3 * s * s * t * b[k] + 3 * s * t * t * c[k] + t ** 3 * d[k],
    );
  });
}

/** Return a panel per group, in the form that `buildNetworkPanels` returns. */
function buildFocusPanels(view, availableWidth) {
  const isWide = availableWidth / Math.min(view.groupIndices.length, style.maxPanelColumns) >= 760;
  const spacing = isWide ? { rowHeight: 21, edgeLength: 170 } : { rowHeight: 30, edgeLength: 44 };
  return view.groupIndices.map((index) => buildFocusPanel(view, index, { ...spacing, isWide }));
}

function buildFocusPanel(view, groupIndex, { rowHeight, edgeLength, isWide }) {
  const { focus } = view;
  const isInGroup = (edge) => edge.group_index === groupIndex;
  const filtered = partitionIncidentEdges(focus.id, view.filteredEdges.filter(isInGroup));
  const unfiltered = partitionIncidentEdges(focus.id, view.candidateEdges.filter(isInGroup));
  const centre = {
    position: [0, -12],
    anchor: [0, 11],
    alignment: 0,
    lines: focus.label_lines,
    isBold: true,
  };
  const halfWidth = computeLabelBox(centre).width / 2 + 10;
  const placedNodes = [[focus, centre]];
  const routes = [];
  const headings = [];

  /** `path` runs from the focus to the neighbour. `side` is -1 for left and 1 for right. */
  function addNeighbour(edge, position, side, path) {
    const isOutgoing = edge.source_index === focus.id;
    const node = nodes[isOutgoing ? edge.target_index : edge.source_index];
    const lines = isWide ? [node.label_line] : node.label_lines;
    const anchor = [position[0] + 11 * side, position[1]];
    placedNodes.push([
      node,
      { position, anchor, alignment: side, lines, isBold: node.role !== "variable" },
    ]);
    routes.push([edge, isOutgoing ? path : path.reverse()]);
  }

  function addHeading(category, text, visibleCount, anchor, alignment) {
    const lines = [`${text} (${visibleCount})`];
    const hiddenCount = unfiltered[category].length - visibleCount;
    if (hiddenCount > 0) lines.push(`${hiddenCount} more hidden`);
    headings.push({ position: anchor, anchor, alignment, lines, isBold: true });
  }

  const rowCount = Math.min(
    Math.max(filtered.causes.length, filtered.effects.length, 2),
    MAX_EDGES_PER_SIDE,
  );
  for (const [category, text, side] of [
    ["causes", "Causes", -1],
    ["effects", "Effects", 1],
  ]) {
    const sideEdges = filtered[category].slice(0, MAX_EDGES_PER_SIDE);
    const x = side * (halfWidth + edgeLength + rowCount);
    sideEdges.forEach((edge, index) => {
      const offset = index - (sideEdges.length - 1) / 2;
      const start = [side * (halfWidth + 2), offset * Math.min(9, 44 / sideEdges.length)];
      const [y, middleX] = [offset * rowHeight, (start[0] + x) / 2];
      const path = sampleBezierCurve(start, [middleX, start[1]], [middleX, y], [x - 9 * side, y]);
      addNeighbour(edge, [x, y], side, path);
    });
    addHeading(
      category,
      text,
      sideEdges.length,
      [x - 6 * side, (-rowCount * rowHeight) / 2 - 20],
      side,
    );
  }
  const undirected = filtered.undirected.slice(0, 2 * MAX_EDGES_PER_SIDE);
  const top = Math.max((rowCount * rowHeight) / 2, 30) + 30;
  undirected.forEach((edge, index) => {
    const [side, y] = [index % 2 ? 1 : -1, top + Math.floor(index / 2) * rowHeight];
    const x = side * (50 + undirected.length / 2);
    const start = [side * (halfWidth - 8) * (1 - (index + 1) / (undirected.length + 1)) * 0.6, 30];
    const path = sampleBezierCurve(start, [start[0], y], [start[0], y], [x - 9 * side, y]);
    addNeighbour(edge, [x, y], side, path);
  });
  if (unfiltered.undirected.length) {
    const y = top + Math.ceil(undirected.length / 2) * rowHeight + 8;
    const types = new Set(unfiltered.undirected.map((edge) => edge.edge_type));
    const text = types.has("undirected")
      ? `Direction unknown${types.has("bidirected") ? ", or hidden common cause" : ""}`
      : "Hidden common cause";
    addHeading("undirected", text, undirected.length, [0, y], 0);
  }
  for (const edge of view.filteredEdges.filter(isInGroup)) {
    if (edge.is_self_loop)
      routes.push([edge, translatePoints(style.selfLoopPath, centre.position)]);
  }

  const border = createSvg("rect", {
    x: -halfWidth,
    y: -28,
    width: 2 * halfWidth,
    height: 56,
    rx: 8,
    fill: "none",
    stroke: style.mutedColour,
  });
  const headingElements = headings.flatMap(({ anchor: [x, y], alignment, lines }) =>
    lines.map((line, index) =>
      drawText(line, [x, y + (index - (lines.length - 1) / 2) * style.lineHeight], {
        "text-anchor": getTextAnchor(alignment),
        "font-weight": index ? null : "bold",
        fill: style.mutedColour,
      }),
    ),
  );
  const nodeElements = placedNodes.map(([node, placement]) =>
    drawNode(node, placement, view.colourScheme.fills[node.id]),
  );
  return {
    groupIndex,
    box: computeBoundingBox(
      [...placedNodes.map(([, placement]) => placement), ...headings],
      routes,
    ),
    elements: [border, ...drawEdges(routes), ...headingElements, ...nodeElements],
    nodeIds: placedNodes.map(([node]) => node.id),
    edges: routes.map(([edge]) => edge),
  };
}
