// The state of the controls, stored in the URL fragment so that Back, reload and bookmarks work.

/** A weight of null selects the minimum threshold that gives a legible diagram. */
const DEFAULT_STATE = Object.freeze({
  search: "",
  weight: null,
  presence: 0,
  kind: "all",
  group: null,
  focus: null,
  edge: null,
  forest: 0,
  showIsolated: false,
  colour: payload.colourSchemes[0].name,
});
const DEBOUNCE_MILLISECONDS = 150; // Browsers rate-limit changes to the history.
let debounceTimer = null;

/** Parse the URL fragment. A value that is invalid for this result takes its default. */
function readState() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  const readValue = (name, parse, isValid) => {
    const value = parse(parameters.get(name));
    return parameters.has(name) && isValid(value) ? value : DEFAULT_STATE[name];
  };
  return {
    search: parameters.get("search") ?? "",
    showIsolated: parameters.get("showIsolated") === "true",
    weight: readValue("weight", Number, (weight) => weight >= 0 && weight < Infinity),
    presence: readValue("presence", Number, (fraction) => fraction >= 0 && fraction <= 1),
    kind: readValue("kind", String, (kind) => edgeSubsets.has(kind)),
    group: readValue("group", Number, (index) => index in payload.groups),
    focus: readValue("focus", Number, (id) => id in nodes),
    edge: readValue("edge", Number, (id) => id in edges),
    forest: readValue("forest", Number, (index) => index in payload.forests),
    colour: readValue("colour", String, (name) =>
      payload.colourSchemes.some((scheme) => scheme.name === name),
    ),
  };
}

function encodeState(state) {
  const changed = Object.entries(state).filter(([name, value]) => value !== DEFAULT_STATE[name]);
  return `#${new URLSearchParams(changed)}`;
}

function cancelHistoryUpdate() {
  clearTimeout(debounceTimer);
}

/** Store `state` without a new history entry, as a slider or a search needs. */
function replaceHistoryEntry(state) {
  cancelHistoryUpdate();
  debounceTimer = setTimeout(
    () => history.replaceState(null, "", encodeState(state)),
    DEBOUNCE_MILLISECONDS,
  );
}

/** Store `nextState` as a new history entry, so that Back restores `previousState`. */
function pushHistoryEntry(previousState, nextState) {
  cancelHistoryUpdate();
  history.replaceState(null, "", encodeState(previousState));
  history.pushState(null, "", encodeState(nextState));
}
