// Export of the diagram with its legend, as SVG or PNG.

const PNG_SCALE = 4; // Over 600 dpi across a journal page.
const MAX_PIXELS = 5e7; // Browsers reject much larger canvases.

/** Return an SVG with the diagram at scale 1, above its legend and caption. */
function buildFigure({ element, content, colourScheme, caption }) {
  const { width: diagramWidth, height } = element.viewBox.baseVal;
  const width = Math.ceil(Math.max(diagramWidth, 620, measureWidth(caption) + 24));
  const legend = drawLegend(content, colourScheme, width - 24);
  const bottom = Math.ceil(height + 12 + legend.viewBox.baseVal.height);
  const clone = element.cloneNode(true);
  for (const nodeElement of clone.querySelectorAll(".node"))
    for (const name of ["tabindex", "role"]) nodeElement.removeAttribute(name);
  return createSvgRoot(
    width,
    bottom + 28,
    createSvg("rect", { width, height: bottom + 28, fill: "#fff" }),
    translateElements([(width - diagramWidth) / 2, 4], [...clone.children]),
    translateElements([12, height + 12], [...legend.children]),
    drawText(caption, [12, bottom + 12], { fill: style.mutedColour }),
  );
}

const serialiseSvg = (figure) => new XMLSerializer().serializeToString(figure);

function downloadBlob(blob, fileName) {
  const url = URL.createObjectURL(blob);
  createHtml("a", { href: url, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

function saveSvg(figure) {
  downloadBlob(new Blob([serialiseSvg(figure)], { type: "image/svg+xml" }), "network.svg");
}

async function savePng(figure) {
  const { width, height } = figure.viewBox.baseVal;
  const scale = Math.min(PNG_SCALE, Math.sqrt(MAX_PIXELS / (width * height)));
  const image = new Image();
  image.src = `data:image/svg+xml,${encodeURIComponent(serialiseSvg(figure))}`;
  await image.decode();
  const canvas = createHtml("canvas", {
    width: Math.round(scale * width),
    height: Math.round(scale * height),
  });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  canvas.toBlob((blob) => downloadBlob(blob, "network.png"));
}
