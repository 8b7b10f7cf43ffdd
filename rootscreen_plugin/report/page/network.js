// The panels of the whole network, from the layouts that Python computed.

const MIN_SCALE = 0.85; // Below this scale labels are illegible, so the diagram scrolls instead.

/** Return a panel per group: its SVG elements, their bounding box, and its nodes and edges. */
function buildNetworkPanels(view) {
  const { layout } = view;
  const visibleEdges = dropSelfLoops(view.filteredEdges).filter((edge) => isInLayout(edge, layout));
  const visibleIds = new Set([
    ...(view.selectedIds ?? payload.pinnedNodes),
    ...visibleEdges.flatMap(getEndpoints),
  ]);
  const placements = new Map();
  layout.nodeIds.forEach((id, index) => {
    if (!visibleIds.has(id)) return;
    placements.set(id, {
      position: layout.positions[index],
      anchor: layout.anchors[index],
      alignment: layout.alignments[index],
      lines: nodes[id].label_lines,
      isBold: nodes[id].role !== "variable" || Boolean(view.selectedIds?.has(id)),
    });
  });
  const routes = [
    ...visibleEdges.map((edge) => [edge, layout.edgePaths[edge.key]]),
    ...view.filteredEdges
      .filter((edge) => edge.is_self_loop && placements.has(edge.source_index))
      .map((edge) => [
        edge,
        translatePoints(style.selfLoopPath, placements.get(edge.source_index).position),
      ]),
  ];
  const box = computeBoundingBox([...placements.values()], routes);
  return view.groupIndices.map((groupIndex) => {
    const groupRoutes = routes.filter(([edge]) => edge.group_index === groupIndex);
    const groupEdges = groupRoutes.map(([edge]) => edge);
    const connectedIds = new Set(dropSelfLoops(groupEdges).flatMap(getEndpoints));
    const getOpacity = (id) =>
      view.groupIndices.length > 1 && !connectedIds.has(id) ? style.isolatedOpacity : 1;
    const nodeElements = [...placements].map(([id, placement]) =>
      drawNode(nodes[id], placement, view.colourScheme.fills[id], getOpacity(id)),
    );
    return {
      groupIndex,
      box,
      elements: [...drawEdges(groupRoutes), ...nodeElements],
      nodeIds: [...placements.keys()],
      edges: groupEdges,
    };
  });
}

/** Return an SVG with the panels in a grid of as many columns as are legible in `availableWidth`. */
function arrangePanels(panels, availableWidth) {
  const titleHeight = hasGroups ? style.panelTitleHeight : 0;
  const width = Math.max(160, ...panels.map(({ box }) => box.width));
  const height = titleHeight + Math.max(...panels.map(({ box }) => box.height));
  const [stepX, stepY] = [width + style.panelGap, height + style.panelGap];
  const maxColumns = Math.floor((availableWidth / MIN_SCALE + style.panelGap) / stepX);
  const columnCount = Math.max(1, Math.min(maxColumns, panels.length, style.maxPanelColumns));
  const cells = panels.map(({ groupIndex, box, elements }, index) => {
    const title = [
      drawText(payload.groups[groupIndex], [0, 0.4 * titleHeight], {
        "font-weight": "bold",
        "font-size": 1.25 * style.fontSize,
      }),
      createSvg("line", {
        x2: width,
        y1: 0.8 * titleHeight,
        y2: 0.8 * titleHeight,
        stroke: style.mutedColour,
        "stroke-width": 0.6,
      }),
    ];
    return translateElements(
      [(index % columnCount) * stepX, Math.floor(index / columnCount) * stepY],
      hasGroups ? title : [],
      translateElements([(width - box.width) / 2 - box.left, titleHeight - box.top], elements),
    );
  });
  const rowCount = Math.ceil(panels.length / columnCount);
  return createSvgRoot(
    columnCount * stepX - style.panelGap,
    rowCount * stepY - style.panelGap,
    cells,
  );
}
