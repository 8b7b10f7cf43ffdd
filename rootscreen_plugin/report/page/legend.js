// The legend of the nodes and edges that a diagram contains.

const LEGEND_ROW_HEIGHT = 19;

/** Return the SVG elements for the style of a legend entry, and their width. */
function drawLegendHandle(entryStyle) {
  const { shape, fill } = entryStyle;
  if ("shape" in entryStyle) return shape ? [drawMarker(shape, [7, 0], fill), 19] : [null, 0];
  if (entryStyle.is_self_loop) {
    return [drawStroke(entryStyle, translatePoints(style.selfLoopPath, [10, 0])), 25];
  }
  const path = [
    [2, 0],
    [26, 0],
  ];
  const highlight = entryStyle.is_differential ? drawHighlight(path) : null;
  return [[highlight, ...drawStroke(entryStyle, path)], 33];
}

/** Return an SVG with the entries that apply to `content`, wrapped to `width`. */
function drawLegend(content, colourScheme, width) {
  const drawnNodes = content.nodeIds.map((id) => ({ ...nodes[id], fill: colourScheme.fills[id] }));
  const filterEntries = (entries, items) =>
    entries.filter((entry) => items.some((item) => item[entry.field] === entry.value));
  const sections = [
    ["Edges", filterEntries(payload.edgeLegend, content.edges)],
    ["Variables", filterEntries(payload.nodeLegend, drawnNodes)],
    [
      colourScheme.name[0].toUpperCase() + colourScheme.name.slice(1),
      filterEntries(colourScheme.legend, drawnNodes),
    ],
  ];
  const elements = [];
  let [x, y] = [0, LEGEND_ROW_HEIGHT / 2];
  for (const [heading, entries] of sections) {
    if (!entries.length) continue;
    const items = [
      [
        drawText(heading, [0, 0], { "font-weight": "bold" }),
        measureWidth(heading, { isBold: true }),
      ],
      ...entries.map((entry) => {
        const [handle, indent] = drawLegendHandle(entry.style);
        return [
          [handle, drawText(entry.label, [indent, 0])].flat(),
          indent + measureWidth(entry.label),
        ];
      }),
    ];
    const sectionWidth = items.reduce((sum, [, itemWidth]) => sum + itemWidth + 12, 0);
    items.forEach(([item, itemWidth], index) => {
      if (x > 0 && x + (index ? itemWidth : sectionWidth) > width)
        [x, y] = [0, y + LEGEND_ROW_HEIGHT];
      elements.push(translateElements([x, y], item));
      x += itemWidth + 12;
    });
    x += 12;
  }
  return createSvgRoot(width, elements.length ? y + LEGEND_ROW_HEIGHT / 2 : 0, elements);
}
