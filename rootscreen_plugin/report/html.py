"""The offline HTML report: a single file that is a deterministic function of the analysis."""

import jinja2
import pandas as pd

from rootscreen_plugin.core.messages import format_count
from rootscreen_plugin.core.table import DISCRETE_KINDS
from rootscreen_plugin.inference.total_effects import compute_total_effects
from rootscreen_plugin.report.drawing.scene import build_analysis_scene
from rootscreen_plugin.report.names import shorten_lineages
from rootscreen_plugin.report.page import findings
from rootscreen_plugin.report.page.command import format_command
from rootscreen_plugin.report.page.methods import list_references, write_methods
from rootscreen_plugin.report.page.payload import build_payload
from rootscreen_plugin.report.page.settings import describe_settings
from rootscreen_plugin.results.analysis import AnalysisRecord

# Concatenated into one module, in which each script may use the names of those before it.
_SCRIPTS = (
    "model", "state", "shapes", "network", "focus", "legend", "export", "table", "tables",
    "charts", "forest", "effects", "edge_dialog", "search", "interaction", "main",
)  # fmt: skip


def render_report(analysis: AnalysisRecord, total_effects: list[pd.DataFrame] | None = None) -> str:
    """Return the HTML of the report, with its data, style sheet and scripts inlined.

    `total_effects` is the result of `compute_total_effects` for each group, if it is at hand.
    """
    if total_effects is None:
        total_effects = [compute_total_effects(n, analysis.annotations) for n in analysis.networks]
    scene = build_analysis_scene(analysis)
    loader = jinja2.PackageLoader("rootscreen_plugin.report", "page")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    steps = [note for note in analysis.notes if not note.warning]
    methods = write_methods(analysis, scene)
    page = environment.get_template("report.html").render(
        style=loader.get_source(environment, "report.css")[0],
        script="\n".join(loader.get_source(environment, f"{name}.js")[0] for name in _SCRIPTS),
        payload=build_payload(analysis, scene, total_effects),
        nodes=scene.nodes[["name", "label"]].to_dict("list"),
        title=analysis.settings.get("table") or "Causal network",
        has_log_odds=scene.nodes["kind"][scene.edges["target_index"]].isin(DISCRETE_KINDS).any(),
        has_groups=analysis.comparison is not None,
        has_resamples="presence" in scene.edges,
        notes=[shorten_lineages(note) for note in steps],
        first_steps=[shorten_lineages(n) for n in steps[:1] if n.code != "metadata-columns"],
        warnings=[shorten_lineages(note) for note in analysis.notes if note.warning],
        exclusions=findings.list_exclusions(analysis.notes),
        size=findings.describe_size(analysis, scene),
        design=findings.describe_design(analysis, scene),
        edge_counts=findings.describe_edge_counts(scene),
        evidence=findings.describe_evidence(analysis),
        differences=findings.describe_differences(analysis),
        fit_assessments=findings.list_fit_assessments(analysis),
        corrections=findings.describe_corrections(analysis),
        roots=findings.classify_roots(analysis, scene),
        factors=findings.describe_factors(analysis, scene),
        flags=findings.group_nodes_by_flag(scene),
        methods=methods,
        command=format_command(analysis),
        references=list_references(methods),
        settings=describe_settings(analysis),
        format_count=format_count,
    )
    return page.encode("utf-8", "replace").decode()  # A file name may contain lone surrogates.
