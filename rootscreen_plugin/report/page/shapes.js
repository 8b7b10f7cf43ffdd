// Nodes, labels and edges as SVG. All styling is in attributes, so that an exported file keeps it.

const FONT_FAMILY = "Arial, Helvetica, 'Liberation Sans', sans-serif";
const HIT_AREA_WIDTH = 9; // A thin line is hard to click.
const measuringContext = document.createElement("canvas").getContext("2d");

/** Set `attributes` and append `children`, skipping null values. */
function populateElement(element, attributes, children = []) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== null) element.setAttribute(name, value);
  }
  for (const child of children.flat()) if (child !== null) element.append(child);
  return element;
}

function createHtml(tag, attributes = {}, ...children) {
  return populateElement(document.createElement(tag), attributes, children);
}

function createSvg(tag, attributes = {}, ...children) {
  // XML forbids control characters and lone surrogates, which an exported file would contain.
  const sanitiseChild = (child) =>
    typeof child === "string" ? child.replace(/[\p{Cc}\p{Cs}\ufffe\uffff]/gu, " ") : child;
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return populateElement(element, attributes, children.flat().map(sanitiseChild));
}

function createSvgRoot(width, height, ...children) {
  const viewBox = `0 0 ${width} ${height}`;
  return createSvg(
    "svg",
    { viewBox, width, height, "font-family": FONT_FAMILY, "font-size": style.fontSize },
    ...children,
  );
}

function measureWidth(text, { isBold = false } = {}) {
  measuringContext.font = `${isBold ? "bold " : ""}${style.fontSize}px ${FONT_FAMILY}`;
  return measuringContext.measureText(text).width;
}

const formatPoints = (points) =>
  points.map(([x, y]) => `${x.toFixed(1)},${y.toFixed(1)}`).join(" ");
const translatePoints = (points, [dx, dy]) => points.map(([x, y]) => [x + dx, y + dy]);
const translateElements = ([x, y], ...children) =>
  createSvg("g", { transform: `translate(${x} ${y})` }, ...children);
const getTextAnchor = (alignment) => ["end", "middle", "start"][alignment + 1];

/** Return an opaque colour: transparency darkens where lines cross, and prints badly. */
function blendWithWhite(colour, opacity) {
  const blendChannel = (offset) =>
    Math.round(255 - (255 - parseInt(colour.slice(offset, offset + 2), 16)) * opacity);
  return `rgb(${[1, 3, 5].map(blendChannel)})`;
}

function drawText(text, [x, y], attributes = {}) {
  return createSvg(
    "text",
    { x, y: (y + 0.35 * style.fontSize).toFixed(1), fill: style.textColour, ...attributes },
    text,
  );
}

function drawMarker(shape, position, fill, opacity = 1) {
  return createSvg("polygon", {
    points: formatPoints(translatePoints(style.nodeOutlines[shape], position)),
    fill: blendWithWhite(fill, opacity),
    stroke: blendWithWhite(style.textColour, opacity),
    "stroke-width": 0.9,
  });
}

/** `alignment` is 1 if the text starts at `anchor`, 0 if it is centred there, -1 if it ends there. */
function computeLabelBox({ lines, isBold, anchor: [x, y], alignment }) {
  const width = Math.max(...lines.map((line) => measureWidth(line, { isBold })));
  const height = lines.length * style.lineHeight;
  return { x: x + ((alignment - 1) * width) / 2, y: y - height / 2, width, height };
}

/** Draw a node and its label. `placement` has position, anchor, alignment, lines and isBold. */
function drawNode(node, placement, fill, opacity = 1) {
  const box = computeLabelBox(placement);
  const textAttributes = {
    "text-anchor": getTextAnchor(placement.alignment),
    "font-weight": placement.isBold ? "bold" : null,
    fill: blendWithWhite(style.textColour, opacity),
  };
  const details = [node.name, node.role !== "variable" && node.role, node.flags].filter(Boolean);
  return createSvg(
    "g",
    { class: "node", "data-id": node.id, role: "link", tabindex: -1 },
    createSvg("title", {}, details.join(" · ")),
    createSvg("rect", { ...box, fill: "#fff", "fill-opacity": 0.6 }),
    drawMarker(node.shape, placement.position, fill, opacity),
    placement.lines.map((line, index) =>
      drawText(
        line,
        [placement.anchor[0], box.y + (index + 0.5) * style.lineHeight],
        textAttributes,
      ),
    ),
  );
}

/** Remove `length` from the end of a polyline. */
function trimPath(path, length) {
  const [[x0, y0], [x1, y1]] = path.slice(-2);
  const lastLength = Math.hypot(x1 - x0, y1 - y0);
  if (lastLength < length && path.length > 2)
    return trimPath(path.slice(0, -1), length - lastLength);
  const fraction = length / lastLength;
  return path.with(-1, [x1 + (x0 - x1) * fraction, y1 + (y0 - y1) * fraction]);
}

function drawArrowhead([x, y], [baseX, baseY], lineWidth, fill) {
  const [length, halfWidth] = [style.arrowheadLength, (style.arrowheadWidth + lineWidth) / 2];
  const angle = Math.atan2(y - baseY, x - baseX);
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  const corners = [1, -1].map((sign) => [
    x - length * cos - sign * halfWidth * sin,
    y - length * sin + sign * halfWidth * cos,
  ]);
  return createSvg("polygon", {
    class: "arrowhead",
    points: formatPoints([[x, y], ...corners]),
    fill,
  });
}

/** Draw the marker of a nonlinear edge at half the length of `path`. */
function drawCurveMarker(path, colour) {
  const length = path
    .slice(1)
    .reduce((sum, [x, y], index) => sum + Math.hypot(x - path[index][0], y - path[index][1]), 0);
  return translateElements(
    trimPath(path, length / 2).at(-1),
    createSvg("polygon", { points: formatPoints(style.curveMarkerOutline), fill: "#fff" }),
    createSvg("polyline", {
      class: "curve-marker",
      points: formatPoints(style.curveMarkerPath),
      fill: "none",
      stroke: colour,
      "stroke-width": style.curveMarkerLineWidth,
    }),
  );
}

/** Draw the line, arrowheads and marker of an edge, or of the style of a legend entry. */
function drawStroke(edge, path) {
  const colour = blendWithWhite(edge.colour, edge.is_unstable ? style.unstableOpacity : 1);
  const arrowheadCount = edge.is_self_loop ? 0 : { directed: 1, bidirected: 2 }[edge.edge_type];
  const arrowheads = [];
  let line = path;
  while (arrowheads.length < arrowheadCount) {
    const trimmed = trimPath(line, style.arrowheadLength - 1);
    arrowheads.push(drawArrowhead(line.at(-1), trimmed.at(-1), edge.width, colour));
    line = trimmed.toReversed();
  }
  const pattern = edge.is_self_loop ? [] : style.dashPatterns[edge.dash_index];
  return [
    createSvg("polyline", {
      points: formatPoints(line),
      fill: "none",
      stroke: colour,
      "stroke-width": edge.width,
      "stroke-dasharray": pattern.map((length) => length * edge.width).join(" ") || null,
      "stroke-linejoin": "round",
    }),
    ...arrowheads,
    edge.nonlinear ? drawCurveMarker(path, colour) : null,
  ];
}

function drawHighlight(path) {
  return createSvg("polyline", {
    points: formatPoints(path),
    fill: "none",
    stroke: style.highlightColour,
    "stroke-width": style.highlightWidth,
    "stroke-linecap": "round",
  });
}

/** Return a name such as "a → b, 1 visit later". */
function formatEdgeName(edge) {
  const labels = getEndpoints(edge).map((id) => nodes[id].label);
  const lag = edge.lag ? `, ${formatCount(edge.lag, "visit")} later` : "";
  return labels.join(` ${EDGE_SYMBOLS[edge.edge_type]} `) + lag;
}

function drawEdge(edge, path) {
  return createSvg(
    "g",
    { class: edge.is_self_loop ? "edge self-loop" : "edge", "data-id": edge.id },
    createSvg(
      "title",
      {},
      `${formatEdgeName(edge)}: standardised weight ${formatFixed(edge.std_weight)}`,
    ),
    createSvg("polyline", {
      class: "hit-area",
      points: formatPoints(path),
      fill: "none",
      stroke: "none",
      "stroke-width": HIT_AREA_WIDTH,
      "pointer-events": "stroke",
    }),
    drawStroke(edge, path),
  );
}

/** Draw [edge, path] pairs: highlights below all edges, and strong edges above weak ones. */
function drawEdges(routes) {
  return [
    ...routes.filter(([edge]) => edge.is_differential).map(([, path]) => drawHighlight(path)),
    ...routes.map(([edge, path]) => drawEdge(edge, path)).reverse(),
  ];
}

/** Return the box that encloses the nodes, labels and edge paths, with a margin. */
function computeBoundingBox(placements, routes) {
  const points = [
    ...placements.map(computeLabelBox).flatMap(({ x, y, width, height }) => [
      [x, y],
      [x + width, y + height],
    ]),
    ...placements.map((placement) => placement.position),
    ...routes.flatMap(([, path]) => path),
  ];
  const findExtremum = (axis, select) =>
    points.reduce((extremum, point) => select(extremum, point[axis]), points[0]?.[axis] ?? 0);
  const [left, top] = [findExtremum(0, Math.min), findExtremum(1, Math.min)];
  const [right, bottom] = [findExtremum(0, Math.max), findExtremum(1, Math.max)];
  return { left: left - 12, top: top - 12, width: right - left + 24, height: bottom - top + 24 };
}
