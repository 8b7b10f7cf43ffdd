// Hovering, dragging and keyboard navigation in the diagram.

const DRAG_THRESHOLD_PIXELS = 4; // A press that moves further is a drag, not a click.
const ARROW_DIRECTIONS = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

/** Fade everything but the edges and neighbours of `nodeElement`, or nothing if it is null. */
function highlightNeighbours(container, nodeElement) {
  container.classList.toggle("hovering", nodeElement !== null);
  if (!nodeElement) return;
  const id = Number(nodeElement.dataset.id);
  const neighbourIds = new Set([id]);
  for (const element of container.querySelectorAll(".edge")) {
    const [source, target] = getEndpoints(edges[element.dataset.id]);
    if (element.classList.toggle("adjacent", source === id || target === id))
      neighbourIds.add(source).add(target);
  }
  for (const element of container.querySelectorAll(".node")) {
    element.classList.toggle("adjacent", neighbourIds.has(Number(element.dataset.id)));
  }
}

/** Return the nearest node element in a direction from `current`. Lateral distance counts twice. */
function findNextNode(container, current, [directionX, directionY]) {
  const getPosition = (element) => element.querySelector("polygon").getBoundingClientRect();
  const origin = getPosition(current);
  let [nearest, minCost] = [current, Infinity];
  for (const element of container.querySelectorAll(".node")) {
    const { x, y } = getPosition(element);
    const forward = (x - origin.x) * directionX + (y - origin.y) * directionY;
    const lateral = Math.abs((x - origin.x) * directionY) + Math.abs((y - origin.y) * directionX);
    const cost = forward + 2 * lateral;
    if (forward > 1 && cost < minCost) [nearest, minCost] = [element, cost];
  }
  return nearest;
}

/** Make `nodeElement` the diagram's only tab stop. */
function setTabStop(container, nodeElement) {
  container.querySelector(".node[tabindex='0']")?.setAttribute("tabindex", -1);
  nodeElement?.setAttribute("tabindex", 0);
}

/** Handle the pointer and the keyboard. Each callback receives the id of the activated element. */
function addDiagramListeners(container, onActivate, onActivateEdge) {
  let press = null;
  const getNodeElement = (event) => event.target.closest(".node");
  container.addEventListener("pointerdown", (event) => {
    press = { x: event.clientX, y: event.clientY, isDrag: false };
  });
  container.addEventListener("pointermove", (event) => {
    if (event.pointerType !== "mouse") return;
    if (!press || event.buttons !== 1) return highlightNeighbours(container, getNodeElement(event));
    press.isDrag ||=
      Math.hypot(event.clientX - press.x, event.clientY - press.y) > DRAG_THRESHOLD_PIXELS;
    if (!press.isDrag) return;
    container.scrollBy(press.x - event.clientX, 0);
    scrollBy(0, press.y - event.clientY);
    Object.assign(press, { x: event.clientX, y: event.clientY });
  });
  container.addEventListener("pointerleave", () => highlightNeighbours(container, null));
  container.addEventListener("click", (event) => {
    const nodeElement = getNodeElement(event);
    if (nodeElement && !press?.isDrag) onActivate(Number(nodeElement.dataset.id));
    const edgeElement = event.target.closest(".edge");
    if (edgeElement && !press?.isDrag) onActivateEdge(Number(edgeElement.dataset.id));
    press = null;
  });
  container.addEventListener("keydown", (event) => {
    const nodeElement = getNodeElement(event);
    if (!nodeElement || event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key in ARROW_DIRECTIONS) {
      const next = findNextNode(container, nodeElement, ARROW_DIRECTIONS[event.key]);
      setTabStop(container, next);
      next.focus();
    } else if (event.key === "Enter" || event.key === " ") {
      onActivate(Number(nodeElement.dataset.id));
    } else {
      return;
    }
    event.preventDefault();
  });
}
