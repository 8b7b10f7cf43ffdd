"""The sentences of the methods paragraph on the data, their observation model and the design."""

import re
from collections.abc import Iterable, Iterator

import pandas as pd

from rootscreen_plugin.core.messages import Note, format_count
from rootscreen_plugin.core.table import DISCRETE_KINDS
from rootscreen_plugin.report.names import shorten_lineages, shorten_names
from rootscreen_plugin.report.page.findings import join_words
from rootscreen_plugin.report.page.settings import describe_knowledge
from rootscreen_plugin.results.analysis import AnalysisRecord

# The paragraph states these steps in its own words, from the result's counts.
_RESTATED_CODES = {
    "clusters", "detected-counts", "detected-subject", "detection-limits", "effective-sample-size",
    "excluded-outlier-rows", "latent-factors", "log-abundances", "log-scale", "ordinal-scores",
    "outlier-cells", "upper-limits",
}  # fmt: skip
# These notes are advice or describe a file's layout. They are no step of the analysis.
_OMITTED_CODES = {
    "associations-truncated", "binary-or-mostly-zero-variables", "depleted-levels",
    "dominant-outlier", "few-samples", "few-taxa", "gaussian-errors", "ignored-options",
    "indistinguishable-causes", "joined-metadata", "metadata-columns", "mostly-zero-taxa",
    "no-header", "possible-interventions", "row-labels", "scale-ignored-for-abundances",
    "title-rows", "transposed",
}  # fmt: skip
_SENTENCE_BOUNDARY = re.compile(r"(?<=\.) (?=[A-Z]|--)")
_OPTION_ADVICE = re.compile(r"(?:^|\s)--[a-z]")
_LONG_REASON = re.compile(r", since .*? and \d+ more\b[^.]*")
_PAST_TENSE_VERB = re.compile(r"^(?:[A-Z][a-z]+ed|Found|Gave|Kept|Left|Made|Read|Set|Split|Took)\b")
_MAX_NAMED_VARIABLES = 3


def restate_notes(notes: Iterable[Note]) -> Iterator[str]:
    """Turn the notes of steps into prose in the first person, without their advice on options."""
    for note in notes:
        if not note.code or note.code in _RESTATED_CODES | _OMITTED_CODES:
            continue
        sentences = _SENTENCE_BOUNDARY.split(_LONG_REASON.sub("", shorten_lineages(note)))
        for index, sentence in enumerate(sentences):
            if not (index and _OPTION_ADVICE.search(sentence)):
                yield _PAST_TENSE_VERB.sub(lambda verb: f"We {verb[0].lower()}", sentence)


def _name_variables(analysis: AnalysisRecord, mask: "pd.Series[bool]") -> str:
    """Name a few masked variables, or count them by table. Lagged copies do not count."""
    rows = analysis.annotations[mask & (analysis.annotations["lag"] == 0)]
    if len(rows) <= _MAX_NAMED_VARIABLES:
        names = [analysis.graph_.names[k] for k in rows.index]
        return join_words(shorten_names(names, rows["lineage"].tolist())) if names else ""
    return join_words(
        format_count(count, "variable") + (f" of {table}" if table else "")
        for table, count in rows["library"].value_counts(sort=False).items()
    )


def describe_observation_model(analysis: AnalysisRecord) -> Iterator[str]:
    """State the scale of the variables, and what an observed cell says about its true value."""
    annotations, codes = analysis.annotations, {note.code for note in analysis.notes}
    # Only format 1 has no table name. Its release had no measurement model either.
    has_count_model = analysis.settings["counts"] and "table" in analysis.settings
    if has_count_model and "centred-log-ratios" not in codes:
        yield (
            "Abundances were modelled as latent log abundances with a free depth for each sample: "
            "reads as Poisson log-normal (Aitchison and Ho 1989), and zeros among proportions as "
            "left-censored."
        )
    elif analysis.settings["counts"] and not has_count_model:
        yield "Abundances were transformed to log-ratios."
    is_logged = (annotations["kind"] == "measurement") & (annotations["scale"] == "log")
    has_zeros = any(n.code == "log-scale" and "A zero counts" in n for n in analysis.notes)
    zeros = ", with zeros replaced by half the smallest positive value" * has_zeros
    is_logistic = annotations["kind"].isin(DISCRETE_KINDS) & (annotations["role"] != "covariate")
    templates = {
        f"We took natural logarithms of {{}}{zeros}.": is_logged,
        "Values at the detection limit were left-censored in {}.": annotations["limit"].notna(),
        "Values at the upper limit were right-censored in {}.": annotations["upper_limit"].notna(),
        "The ordinal scores of {} were modelled as intervals of a latent variable.": annotations[
            "is_ordinal"
        ],
    }
    for template, mask in templates.items():
        if variables := _name_variables(analysis, mask):
            yield template.format(variables)
    latent_codes = {
        "log-abundances",
        "missing-cells",
        "detection-limits",
        "upper-limits",
        "ordinal-scores",
    }
    if codes & latent_codes:
        yield "Latent and unobserved values were imputed by Gibbs sampling, anew in each fit."
    if is_logistic.any():
        yield "Binary and categorical variables were modelled by logistic regression."


def describe_design(analysis: AnalysisRecord) -> Iterator[str]:
    """State the roles, the prior knowledge and the adjustments for the design."""
    settings = analysis.settings
    if settings["covariates"]:
        yield f"We adjusted for {join_words(settings['covariates'])}, taken as exogenous."
    if settings["outcomes"]:
        yield f"No edge was allowed from {join_words(settings['outcomes'], 'or')}."
    if knowledge := describe_knowledge(analysis):
        yield f"Prior knowledge ({knowledge}) constrained the search."
    if settings.get("batches"):
        yield f"Variables were adjusted for {join_words(settings['batches'])}, as fixed effects."
    if settings.get("subject"):
        yield f"Subjects were identified by the column {settings['subject']}."
    if settings.get("time"):
        yield f"Samples were ordered by {settings['time']}, to allow for autocorrelation."
    if settings.get("lags"):
        yield (
            f"Values from {format_count(settings['lags'], 'earlier visit')} were included as "
            "possible causes (Hyvärinen et al. 2010)."
        )
    if settings.get("interventions"):
        yield f"The column of intervention targets was {settings['interventions']}."
    if analysis.comparison is not None:
        levels = join_words(
            network.group
            + (
                f" ({format_count(summary.samples, 'sample')})"
                if (summary := network.graph.summary)
                else ""
            )
            for network in analysis.networks
        )
        yield (
            f"A network was fitted for each level of {settings['group']}, {levels}, on one shared "
            "causal order."
        )
