// The list of the variables that match a search, and the reasons why others were left out.

const MAX_LISTED_MATCHES = 12;
const MAX_LISTED_EXCLUSIONS = 3;

/** Explain the excluded matches: an exact one always, and the others if no node matches. */
function describeExcludedMatches(search, hasNodeMatches) {
  const { matches, exactMatch } = searchVariables(excludedVariables, search);
  const relevant = exactMatch ? [exactMatch] : hasNodeMatches ? [] : matches;
  const sentences = relevant
    .slice(0, MAX_LISTED_EXCLUSIONS)
    .map(({ label, reason }) => `${label} was left out of the network: ${reason}.`);
  const omittedCount = (exactMatch ? 1 : matches.length) - sentences.length;
  if (omittedCount)
    sentences.push(`Also left out: ${formatCount(omittedCount, "matching variable")}.`);
  return sentences;
}

function renderMatches(search, matches) {
  getElement("matches").hidden = !matches;
  if (!matches) return;
  const buttons = matches.slice(0, MAX_LISTED_MATCHES).map((node) => {
    const button = createHtml("button", { type: "button", title: node.name }, node.label);
    button.addEventListener("click", () => focusNode(node.id));
    return button;
  });
  const sentences = describeExcludedMatches(search, matches.length > 0);
  if (!matches.length && !sentences.length)
    sentences.push("No variable of the network has this name. Methods lists what was left out.");
  const hiddenCount = matches.length - buttons.length;
  getElement("matches").replaceChildren(
    ...sentences.map((sentence) => createHtml("p", {}, sentence)),
    ...buttons,
    hiddenCount ? `and ${hiddenCount} more` : "",
  );
}
