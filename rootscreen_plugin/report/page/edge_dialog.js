// The dialog of one edge: its binned partial residuals, fitted function and statistics.

const PLOT_SIZE = { width: 520, height: 300, left: 68, right: 512, top: 8, bottom: 254 };

/** Return the points of the fitted function and of its confidence band, as offsets from the centre. */
function computeFittedShapes(edge, { x, fitted }) {
  const [first, last] = [x[0], x.at(-1)];
  const curve = fitted.map((y, index) => [
    first + ((last - first) * index) / (fitted.length - 1),
    y,
  ]);
  const corners = [
    [first, edge.weight_low],
    [last, edge.weight_low],
    [last, edge.weight_high],
    [first, edge.weight_high],
  ];
  const hasBand = !edge.nonlinear && edge.weight_low !== null;
  return { curve, band: hasBand ? corners.map(([cause, slope]) => [cause, cause * slope]) : [] };
}

function drawEdgePlot(edge, plot) {
  const { width, height, left, right, top, bottom } = PLOT_SIZE;
  const { curve, band } = computeFittedShapes(edge, plot);
  const bars = plot.x.map((x, k) =>
    [-1, 0, 1].map((sign) => [x, plot.y[k] + sign * plot.errors[k]]),
  );
  const [scaleX, scaleY] = [
    [left, right],
    [bottom, top],
  ].map((range, axis) =>
    createScale(
      [...curve, ...band, ...bars.flat()].map((point) => plot.centre[axis] + point[axis]),
      range,
    ),
  );
  const project = ([x, y]) => [scaleX(plot.centre[0] + x), scaleY(plot.centre[1] + y)];
  const [xLabel, yLabel] = getEndpoints(edge).map((id, k) => nodes[id].label_line + plot.units[k]);
  const centred = { "text-anchor": "middle" };
  return createSvgRoot(
    width,
    height,
    scaleY.ticks.flatMap((tick) => [
      drawLine([left, scaleY(tick)], [right, scaleY(tick)], "#eceef2"),
      drawTickLabel(tick, [left - 6, scaleY(tick)], "end"),
    ]),
    scaleX.ticks.map((tick) => drawTickLabel(tick, [scaleX(tick), bottom + 12])),
    drawLine([left, bottom], [right, bottom], style.mutedColour),
    drawText(xLabel, [(left + right) / 2, height - 12], centred),
    drawText(yLabel, [-(top + bottom) / 2, 10], { ...centred, transform: "rotate(-90)" }),
    createSvg("polygon", {
      class: "band",
      points: formatPoints(band.map(project)),
      fill: blendWithWhite(edge.colour, 0.2),
    }),
    createSvg("polyline", {
      class: "fitted",
      points: formatPoints(curve.map(project)),
      fill: "none",
      stroke: edge.colour,
      "stroke-width": 2,
    }),
    bars.flatMap((bar, k) => {
      const [low, [cx, cy], high] = bar.map(project);
      const title = createSvg("title", {}, formatCount(plot.sizes[k], plot.rowNoun));
      return [
        drawLine(low, high, style.textColour),
        createSvg("circle", { cx, cy, r: 3.5, fill: style.textColour }, title),
      ];
    }),
  );
}

function describeEdgePlot(edge, plot) {
  if (edge.edge_type === "bidirected")
    return "An unmeasured variable seems to affect both. Neither is an effect of the other, so there is no function to plot.";
  if (!payload.hasModelledData)
    return "This result was saved without its data. Refit it to plot its edges.";
  if (!plot) return "The page holds no plot of this edge. Analysis.plot_edge draws it.";
  const rowCount = plot.sizes.reduce((sum, size) => sum + size);
  return (
    `Partial residuals: the second variable without its other causes. Points are the means of ` +
    `${formatCount(rowCount, plot.rowNoun)} in ${plot.sizes.length} bins, with standard errors. ` +
    (edge.nonlinear
      ? "The curve is the fitted function."
      : "The line has the weight as its slope, and the band its 95% interval.")
  );
}

function listEdgeStatistics(edge) {
  const formatPercent = (fraction) =>
    (fraction ?? null) === null ? "" : `${Math.round(100 * fraction)}%`;
  const weight = formatNumber(edge.weight);
  return Object.entries({
    Group: payload.groups[edge.group_index],
    Level: edge.level,
    Type: describeEdgeType(edge),
    [edge.nonlinear ? "Mean slope" : "Weight"]:
      weight && (edge.unit ? `${weight} (${edge.unit})` : weight),
    [INTERVAL_HEADING]: formatInterval(edge.weight_low, edge.weight_high),
    [edge.edge_type === "bidirected" ? "Residual correlation" : "Standardised weight"]: formatFixed(
      edge.std_weight,
    ),
    "Resamples with the edge": formatPercent(edge.presence),
    "Of those, in this direction": formatPercent(edge.direction),
    "Rests on variation": edge.subject_level && `${edge.subject_level} subjects`,
    "q-value of the group difference": formatPValue(edge.q_value),
  }).filter(([, value]) => value);
}

/** Show `edge` in the dialog, or close the dialog if there is none. */
function renderEdgeDialog(edge) {
  const dialog = getElement("edge-dialog");
  if (!edge) return dialog.close();
  const plot = payload.edgePlots[edge.id];
  getElement("edge-heading").textContent = formatEdgeName(edge);
  getElement("edge-plot").replaceChildren(plot ? drawEdgePlot(edge, plot) : "");
  getElement("edge-caption").textContent = describeEdgePlot(edge, plot);
  getElement("edge-statistics").replaceChildren(
    ...listEdgeStatistics(edge).flatMap(([name, value]) => [
      createHtml("dt", {}, name),
      createHtml("dd", {}, value),
    ]),
  );
  if (!dialog.open) dialog.showModal();
}
