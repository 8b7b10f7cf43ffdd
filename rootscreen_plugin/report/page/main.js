// The controls. Each updates the state, and the whole page is then rendered from the state.

const EDGE_KIND_LABELS = {
  directed: "Directed edges",
  bidirected: "Bidirected edges",
  nonlinear: "Nonlinear edges",
  lagged: "Lagged edges",
  differing: "Edges that differ",
  "between-tables": "Edges between tables",
  roles: "Covariates and outcomes",
};
const MIN_DIAGRAM_WIDTH = 240;
const CONTROLS_HEIGHT = 190; // The controls and the legend, above the diagram.
const MAX_AUTO_SCALE = 1.3; // A small network is not enlarged to fill the window.
const container = getElement("diagram");
let state = readState();
let zoom = null; // While null, the diagram is scaled to fit the window, down to MIN_SCALE.
let diagram = null;

function renderPage() {
  const view = selectView(state);
  const availableWidth = Math.max(container.clientWidth - 8, MIN_DIAGRAM_WIDTH);
  const panels = view.focus ? buildFocusPanels(view, availableWidth) : buildNetworkPanels(view);
  const content = {
    nodeIds: [...new Set(panels.flatMap((panel) => panel.nodeIds))],
    edges: panels.flatMap((panel) => panel.edges),
  };
  diagram = {
    availableWidth,
    isFocused: Boolean(view.focus),
    element: arrangePanels(panels, availableWidth),
    content,
    colourScheme: view.colourScheme,
    caption: formatCaption(view, content),
  };
  const focusedId = container.contains(document.activeElement)
    ? document.activeElement.dataset.id
    : null;
  container.replaceChildren(
    content.nodeIds.length
      ? diagram.element
      : createHtml("p", { class: "muted" }, "Nothing to draw."),
  );
  highlightNeighbours(container, null);
  applyScale();
  const tabStop =
    container.querySelector(`.node[data-id="${focusedId}"]`) ?? container.querySelector(".node");
  setTabStop(container, tabStop);
  if (focusedId) tabStop?.focus({ preventScroll: true });
  getElement("legend").replaceChildren(drawLegend(content, view.colourScheme, availableWidth - 14));
  renderControls(view);
  renderTables(view, state);
  renderTotalEffects(view);
  renderForest(state.forest);
  renderEdgeDialog(edges[state.edge]);
}

function formatCaption(view, content) {
  const [totalCount, filteredCount, drawnCount] = [
    view.candidateEdges,
    view.filteredEdges,
    content.edges,
  ].map((edgeList) => dropSelfLoops(edgeList).length);
  const selfLoopCount = view.filteredEdges.length - filteredCount;
  const isTruncated = drawnCount < filteredCount;
  let scope = "";
  if (view.focus) scope = ` of ${view.focus.label}`;
  else if (view.selectedIds)
    scope = ` of ${formatCount(view.selectedIds.size, "matching variable")}`;
  else if (!isTruncated)
    scope = ` among ${formatCount(content.nodeIds.length, "variable", nodes.length)}`;
  const clauses = [
    formatCount(filteredCount, "edge", totalCount) + scope,
    filteredCount < totalCount &&
      `${(totalCount - filteredCount).toLocaleString("en")} hidden by the filter (${describeFilter(view)})`,
    isTruncated &&
      `the diagram is limited to ${drawnCount.toLocaleString("en")}, and the table also lists the rest`,
    payload.omittedEdgeCount > 0 &&
      `edges.csv also has ${formatCount(payload.omittedEdgeCount, "weaker edge")}`,
    selfLoopCount > 0 && `and ${formatCount(selfLoopCount, "autoregressive effect")}`,
  ];
  return endSentence(clauses.filter(Boolean).join("; "));
}

function describeFilter({ threshold }) {
  const conditions = [
    threshold > 0 && `weight ≥ ${threshold}`,
    state.presence > 0 && `presence ≥ ${state.presence}`,
    EDGE_KIND_LABELS[state.kind]?.toLowerCase(),
  ];
  return conditions.filter(Boolean).join(", ");
}

/** Resize the diagram, keeping the same point at the horizontal centre. */
function applyScale() {
  const { width, height } = diagram.element.viewBox.baseVal;
  const scale = getCurrentScale();
  const centre = (container.scrollLeft + container.clientWidth / 2) / container.scrollWidth;
  populateElement(diagram.element, { width: scale * width, height: scale * height });
  container.scrollLeft = centre * container.scrollWidth - container.clientWidth / 2;
}

function getCurrentScale() {
  const { height } = diagram.element.viewBox.baseVal;
  const heightScale = diagram.isFocused ? (innerHeight - CONTROLS_HEIGHT) / height : Infinity;
  return zoom ?? Math.max(MIN_SCALE, Math.min(getWidthScale(), heightScale, MAX_AUTO_SCALE));
}

/** Return the scale at which the diagram fills the available width. */
function getWidthScale() {
  return diagram.availableWidth / diagram.element.viewBox.baseVal.width;
}

function setZoom(scale) {
  zoom = Math.max(Math.min(getWidthScale(), 0.5), Math.min(scale, 4));
  applyScale();
}

function renderControls(view) {
  for (const [id, value] of Object.entries({
    threshold: view.threshold,
    presence: state.presence,
  })) {
    const slider = getElement(id);
    if (!slider) continue;
    slider.max = Math.max(slider.max, value);
    slider.value = value;
    getElement(`${id}-value`).value = value.toFixed(2);
  }
  for (const id of ["search", "kind", "colour"])
    if (getElement(id).value !== state[id]) getElement(id).value = state[id];
  getElement("group").value = state.group ?? "";
  getElement("show-isolated").checked = state.showIsolated;
  getElement("count").textContent = diagram.caption;
  getElement("show-all").hidden = view.filteredEdges.length === view.candidateEdges.length;
  getElement("reset").hidden = encodeState(state) === encodeState(DEFAULT_STATE);
  getElement("back").hidden = !view.selectedIds;
  getElement("details").textContent = view.focus ? describeNode(view.focus) : "";
  getElement("details").hidden = !getElement("details").textContent;
  renderMatches(state.search, view.matches);
}

function describeNode({ name, label, role, library, lineage, flags }) {
  const attributes = [
    name !== label && name,
    role !== "variable" && role,
    library && `from ${library}`,
    lineage !== name && lineage,
    flags && `† ${flags}`,
  ];
  return attributes.filter(Boolean).join(" · ");
}

/** Apply `changes` without a new history entry. */
function updateState(changes) {
  state = { ...state, ...changes };
  replaceHistoryEntry(state);
  renderPage();
}

/** Apply `changes` as a new history entry, and reset the zoom unless they open an edge. */
function navigateToState(changes) {
  const previousState = state;
  state = { ...state, ...changes };
  if (encodeState(previousState) !== encodeState(state)) pushHistoryEntry(previousState, state);
  if (state.edge === null) zoom = null;
  renderPage();
}

/** Scroll only if the top or the bottom of the diagram is outside the viewport. */
function scrollToDiagram() {
  const { top, bottom } = getElement("network").getBoundingClientRect();
  if (top < 0 || bottom > innerHeight) getElement("network").scrollIntoView();
}

function focusNode(id) {
  navigateToState({ focus: id, search: "" });
  scrollToDiagram();
  container.querySelector(".node").focus({ preventScroll: true });
}

/** Populate the select element `name` with [value, label] pairs, and bind it to `state[name]`. */
function bindSelect(name, options, parseValue = String) {
  const select = getElement(name);
  select.append(...options.map(([value, label]) => createHtml("option", { value }, label)));
  select.hidden = options.length < 2;
  select.addEventListener("change", () => navigateToState({ [name]: parseValue(select.value) }));
}

const properSubsets = [...edgeSubsets].filter(([, ids]) => ids.size > 0 && ids.size < edges.length);
bindSelect("kind", [
  ["all", "All edges"],
  ...properSubsets.map(([kind]) => [kind, EDGE_KIND_LABELS[kind]]),
]);
bindSelect(
  "group",
  [["", "Groups side by side"], ...(hasGroups ? payload.groups.entries() : [])],
  (value) => (value === "" ? null : Number(value)),
);
bindSelect(
  "colour",
  payload.colourSchemes.map(({ name }) => [
    name,
    name === "none" ? "No colour" : `Colour by ${name}`,
  ]),
);

const addListener = (id, type, listener) => getElement(id)?.addEventListener(type, listener);
const clearSelection = () => navigateToState({ focus: null, search: "" });
addListener("controls", "submit", (event) => event.preventDefault());
addListener("search", "input", (event) => updateState({ search: event.target.value, focus: null }));
addListener("search", "keydown", (event) => {
  const bestMatch = event.key === "Enter" && !event.isComposing && selectView(state).matches?.[0];
  if (!bestMatch) return;
  event.preventDefault();
  focusNode(bestMatch.id);
});
addListener("threshold", "input", (event) => updateState({ weight: event.target.valueAsNumber }));
addListener("presence", "input", (event) => updateState({ presence: event.target.valueAsNumber }));
addListener("show-isolated", "change", (event) =>
  updateState({ showIsolated: event.target.checked }),
);
addListener("show-all", "click", () => navigateToState({ weight: 0, presence: 0, kind: "all" }));
addListener("reset", "click", () => navigateToState(DEFAULT_STATE));
addListener("back", "click", clearSelection);
addListener("network", "keydown", (event) => event.key === "Escape" && clearSelection());
addListener("zoom-in", "click", () => setZoom(1.25 * getCurrentScale()));
addListener("zoom-out", "click", () => setZoom(0.8 * getCurrentScale()));
addListener("zoom-fit", "click", () => setZoom(Math.min(getWidthScale(), MAX_AUTO_SCALE)));
addListener("save-svg", "click", () => saveSvg(buildFigure(diagram)));
addListener("save-png", "click", () => savePng(buildFigure(diagram)));
addListener("edge-dialog", "close", () => state.edge === null || updateState({ edge: null }));
addDiagramListeners(container, focusNode, (edge) => navigateToState({ edge }));

// An in-page hyperlink changes only the parameter that it names. By default, its fragment would
// replace the whole state.
document.addEventListener("click", (event) => {
  const fragment = event.target.closest("a[href^='#']")?.getAttribute("href").slice(1);
  if (!fragment || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  const parameters = new URLSearchParams(fragment);
  if (parameters.has("focus")) {
    focusNode(Number(parameters.get("focus")));
  } else if (parameters.has("edge")) {
    navigateToState({ edge: Number(parameters.get("edge")) });
  } else if (parameters.has("colour")) {
    navigateToState({ colour: parameters.get("colour") });
    scrollToDiagram();
  } else {
    pushHistoryEntry(state, state); // Back then restores the scroll position.
    const section = getElement(fragment);
    section.tabIndex = -1;
    section.focus({ preventScroll: true });
    section.scrollIntoView();
  }
});
addEventListener("popstate", () => {
  cancelHistoryUpdate();
  [state, zoom] = [readState(), null];
  renderPage();
});
addEventListener("pageshow", (event) => event.persisted && renderPage());
addEventListener("beforeprint", () =>
  document.querySelectorAll("details").forEach((element) => (element.open = true)),
);
let previousWidth = innerWidth;
addEventListener("resize", () => {
  if (innerWidth !== previousWidth) renderPage(); // A phone's address bar changes only the height.
  previousWidth = innerWidth;
});
renderPage();
