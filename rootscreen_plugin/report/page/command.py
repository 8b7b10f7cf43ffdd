"""The command line that repeats a run."""

import shlex
from dataclasses import fields

from rootscreen_plugin.core.options import Options
from rootscreen_plugin.report.page.settings import describe_knowledge
from rootscreen_plugin.results.analysis import AnalysisRecord

# Declaring a design column is not the same as detecting it, so detected ones are left to detection.
_DETECTION_CODES = {"subject": "detected-subject", "time": "detected-time"}


def format_command(analysis: AnalysisRecord) -> str:
    """Return `rootscreen fit` with the run's options, or "" if the result does not record all."""
    settings, codes = dict(analysis.settings), {note.code for note in analysis.notes}
    if any(option.name not in settings for option in fields(Options)):
        return ""
    settings |= {name: None for name, code in _DETECTION_CODES.items() if code in codes}
    settings["knowledge"] = "KNOWLEDGE_FILE" if describe_knowledge(analysis) else None
    settings["counts"] = _has_main_counts(analysis) or None
    if "covariate-as-batch" in codes:
        settings["batches"] = [n for n in settings["batches"] if n not in settings["covariates"]]
    words = ["rootscreen", "fit", settings["table"] or "TABLE"]
    for option in fields(Options):
        value, flag = settings[option.name], option.metadata["flag"].split("/")[0]
        if value is None or value in (option.default, []):
            continue
        if option.metadata["kind"] == "flag":
            words.append(flag)
        elif option.name == "long_format":
            words += [flag, *value]
        else:
            for item in value if isinstance(value, list | tuple) else [value]:
                words += [flag, str(item).replace("(in memory)", "FILE")]
    return shlex.join([*words, "--out", "out"])


def _has_main_counts(analysis: AnalysisRecord) -> bool:
    variables = analysis.annotations[analysis.annotations["role"] == "variable"]
    return bool(variables["kind"].head(1).eq("abundance").any())
