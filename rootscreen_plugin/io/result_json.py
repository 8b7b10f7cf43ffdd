"""Conversion between an analysis and result.json, whose schema is in `result_schema`."""

import json
from dataclasses import replace
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import ValidationError

from rootscreen_plugin.core.messages import Note
from rootscreen_plugin.core.table import Variable
from rootscreen_plugin.io import result_schema as schema
from rootscreen_plugin.io.result_data import deserialise_data, serialise_data
from rootscreen_plugin.results.analysis import AnalysisRecord
from rootscreen_plugin.results.diagnostics import Diagnostics
from rootscreen_plugin.results.graph import EdgeFunction
from rootscreen_plugin.results.network import Network
from rootscreen_plugin.results.resamples import BootstrapResult, Resample
from rootscreen_plugin.results.screening import ScreeningRecord
from rootscreen_plugin.results.summary import FitSummary


def serialise_analysis(analysis: AnalysisRecord) -> str:
    """Return the text of result.json."""
    screening = analysis.screening
    document = {
        "format": schema.FORMAT,
        "format_version": schema.FORMAT_VERSION,
        "written_by": version("rootscreen"),
        "settings": analysis.settings,
        "notes": [{"text": note, **vars(note)} for note in analysis.notes],
        "names": analysis.graph_.names,
        "annotations": analysis.annotations,
        "screening": {key: getattr(screening, key) for key in schema.ScreeningModel.model_fields},
        "networks": [_serialise_network(network) for network in analysis.networks],
        "differences": analysis.comparison,
        "associations": analysis.associations,
        "excluded": analysis.excluded,
    }
    return json.dumps(document, allow_nan=False, default=_convert_to_json)


def _convert_to_json(value: Any) -> Any:
    """Convert a frame to a dictionary of columns, and an array to a list with null for NaN."""
    if isinstance(value, pd.DataFrame):
        return {str(name): column.to_numpy() for name, column in value.items()}
    is_null = ~np.isfinite(value) if value.dtype.kind == "f" else pd.isna(value)
    return np.where(is_null, np.array(None), value).tolist()


def _serialise_network(network: Network) -> dict[str, Any]:
    summary, bootstrap = network.graph.summary, network.bootstrap
    return {
        "group": network.group,
        "graph": Resample.from_graph(network.graph)._asdict(),
        "summary": summary
        and vars(summary) | {"scores": summary.scores.reset_index(names="sample")},
        "functions": [
            {"effect": int(effect), "cause": int(cause), **function._asdict()}
            for (effect, cause), function in network.graph.functions.items()
        ],
        "diagnostics": vars(network.diagnostics),
        "bootstrap": bootstrap and [resample._asdict() for resample in bootstrap.resamples],
        "false_link_share": network.false_link_share,
        "data": network.data and serialise_data(network.data),
    }


def read_result(path: str | PathLike[str]) -> AnalysisRecord:
    """Read a result.json of any format, given its path or its directory."""
    file = Path(path) / "result.json" if Path(path).is_dir() else Path(path)
    try:
        document = json.loads(file.read_text(encoding="utf-8-sig"))
        header = schema.HeaderModel.model_validate(document)
        if header.format_version == 1:
            return _build_record(
                schema.Version1Model.model_validate(document).migrate(), document["settings"]
            )
        if header.format_version <= schema.FORMAT_VERSION:
            return _build_record(schema.ResultModel.model_validate(document), document["settings"])
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"{file} is not a whole rootscreen result: {_describe_error(error)}."
        ) from error
    raise ValueError(
        f"{file} was written by a later rootscreen, {header.written_by}. Upgrade to open it."
    )


def _describe_error(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    first = error.errors()[0]
    location = ".".join(map(str, first["loc"])) or "the document"
    return f"{location}: {first['msg'].removeprefix('Value error, ')}"


def _build_record(result: schema.ResultModel, settings: dict[str, Any]) -> AnalysisRecord:
    """`settings` is the validated original, whose key order the model does not keep."""
    names, screening = result.names, result.screening
    notes = [Note(note.text, note.warning, code=note.code) for note in result.notes]
    scores = np.array([np.inf if score is None else score for score in screening.scores])
    return AnalysisRecord(
        [_build_network(n, names, notes, result.settings.samples) for n in result.networks],
        _build_annotations(result.annotations, len(names)),
        ScreeningRecord(names, scores, screening.proposed, screening.roots),
        settings,
        notes,
        result.differences.to_frame() if result.differences else None,
        result.associations.to_frame() if result.associations else None,
        excluded=result.excluded.to_frame() if result.excluded else None,
    )


def _build_annotations(stored: schema.FrameModel, n_variables: int) -> pd.DataFrame:
    """Attributes that were not yet recorded when the file was written take their defaults."""
    defaults = pd.DataFrame(Variable._field_defaults, pd.RangeIndex(n_variables))
    annotations = defaults.assign(
        **{str(name): column.to_numpy() for name, column in stored.to_frame().items()}
    )
    is_valid = annotations[defaults.columns].dtypes.equals(defaults.dtypes)
    schema.require_valid(is_valid, "annotations has a column of the wrong type")
    return annotations


def _build_network(
    stored: schema.NetworkModel, names: list[str], notes: list[Note], n_samples: int
) -> Network:
    graph = _build_resample(stored.graph).to_graph(names, [note for note in notes if note.warning])
    if stored.summary:
        loadings = stored.summary.loadings.to_frame().reindex(range(len(names)))
        frames: dict[str, Any] = {
            "loadings": loadings.set_axis(pd.Index(names, name="variable")),
            "scores": stored.summary.scores.to_frame().set_index("sample"),
        }
        graph = replace(graph, summary=FitSummary(**dict(stored.summary) | frames))
        n_samples = stored.summary.effective_samples
    tables = {
        name: t.to_frame() for name, t in stored.diagnostics if isinstance(t, schema.FrameModel)
    }
    if "direction_known" in tables["edges"]:  # An empty column has no type in JSON.
        tables["edges"] = tables["edges"].astype({"direction_known": bool})
    diagnostics = Diagnostics(**tables, sample_size=stored.diagnostics.sample_size or n_samples)
    bidirected = np.zeros((len(names), len(names)), bool)
    first, second = (
        pd.Index(names).get_indexer(pd.Index(diagnostics.bidirected[end]))
        for end in ("source", "target")
    )
    bidirected[first, second] = bidirected[second, first] = True
    functions = {
        (item.effect, item.cause): EdgeFunction(np.array(item.knots), np.array(item.values))
        for item in stored.functions
    }
    graph = replace(
        graph, structure=replace(graph.structure, bidirected=bidirected), functions=functions
    )
    resamples = [_build_resample(resample) for resample in stored.bootstrap or ()]
    bootstrap = BootstrapResult(names, resamples) if resamples else None
    data = deserialise_data(stored.data, len(names)) if stored.data else None
    return Network(stored.group, graph, diagnostics, bootstrap, stored.false_link_share, data)


def _build_resample(graph: schema.GraphModel) -> Resample:
    indices = (np.array(values, np.int64) for values in (graph.order, graph.effects, graph.causes))
    return Resample._make([*indices, np.array(graph.weights, float)])
