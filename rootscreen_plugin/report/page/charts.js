// Linear axes, and the table column that draws estimates with their intervals.

const FOREST_WIDTH = 300;
const FOREST_ROW_HEIGHT = 24;
const FOREST_MARGIN = 14; // Half the width of a tick label.

/** Return a scale from the range of `values` to [start, end] pixels, with round `ticks`. */
function createScale(values, [start, end]) {
  const finite = values.filter(Number.isFinite);
  let [low, high] = [Math.min(...finite), Math.max(...finite)];
  if (!(low < high)) [low, high] = [(finite[0] ?? 0) - 1, (finite[0] ?? 0) + 1];
  const margin = 0.05 * (high - low);
  [low, high] = [low - margin, high + margin];
  const power = 10 ** Math.floor(Math.log10((high - low) / 6));
  const step = power * [1, 2, 5, 10].find((factor) => (high - low) / (factor * power) <= 6.001);
  const first = Math.ceil(low / step);
  const ticks = Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) =>
    Number(((first + index) * step).toPrecision(12)),
  );
  const scale = (value) => start + ((value - low) / (high - low)) * (end - start);
  return Object.assign(scale, { ticks });
}

function formatTick(value) {
  const isExtreme = value && (Math.abs(value) >= 1e5 || Math.abs(value) < 1e-3);
  return (isExtreme ? value.toExponential() : String(value)).replaceAll("-", "−");
}

const drawLine = ([x1, y1], [x2, y2], stroke, width = 1) =>
  createSvg("line", { x1, y1, x2, y2, stroke, "stroke-width": width });

const drawTickLabel = (tick, position, anchor = "middle") =>
  drawText(formatTick(tick), position, { "text-anchor": anchor, fill: style.mutedColour });

const getSignColour = (value) => (value > 0 ? style.positiveColour : style.negativeColour);

/** Return a column of intervals. `getInterval` maps a row to { estimate, low, high, isFilled }. */
function makeForestColumn(rows, getInterval) {
  const limits = rows.map(getInterval).flatMap(({ estimate, low, high }) => [estimate, low, high]);
  const scale = createScale([0, ...limits], [FOREST_MARGIN, FOREST_WIDTH - FOREST_MARGIN]);
  const middle = FOREST_ROW_HEIGHT / 2;
  const renderCell = (row) => {
    const { estimate, low, high, isFilled } = getInterval(row);
    if (![estimate, low, high].every(Number.isFinite)) return "";
    const colour = getSignColour(estimate);
    return createSvgRoot(
      FOREST_WIDTH,
      FOREST_ROW_HEIGHT,
      scale.ticks.map((tick) =>
        drawLine([scale(tick), -100], [scale(tick), 100], tick ? "#eceef2" : style.mutedColour),
      ),
      drawLine([scale(low), middle], [scale(high), middle], colour, 1.6),
      createSvg("circle", {
        class: isFilled ? "filled" : null,
        cx: scale(estimate),
        cy: middle,
        r: 4.5,
        fill: isFilled ? colour : "#fff",
        stroke: colour,
        "stroke-width": 1.6,
      }),
    );
  };
  const tickLabels = scale.ticks.map((tick) => drawTickLabel(tick, [scale(tick), 8]));
  return {
    heading: createSvgRoot(FOREST_WIDTH, 16, tickLabels),
    getValue: (row) => getInterval(row).estimate,
    renderCell,
    isNumeric: true,
    className: "chart",
  };
}

/** Return a column of texts such as "0.5 (0.3 to 0.7)". */
function makeEstimateColumn(heading, estimateField, lowField, highField) {
  return {
    ...makeNumberColumn(heading, (row) => row[estimateField]),
    renderCell: (row) => {
      const interval = formatInterval(row[lowField], row[highField]);
      return formatNumber(row[estimateField]) + (interval && ` (${interval})`);
    },
  };
}
