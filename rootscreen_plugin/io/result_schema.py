"""The schema of result.json, and the migration of format 1.

Format 3 only adds keys to format 2, so one schema with defaults reads both.
"""

from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, model_validator

FORMAT: Literal["rootscreen-result"] = "rootscreen-result"
FORMAT_VERSION = 3

Integer = Annotated[int, Field(ge=0, lt=2**63)]
Numbers = list[float | None]
"""JSON has no NaN and no infinity, so null stands for both."""
Column = list[bool] | list[Integer] | Numbers | list[str | None]
_DTYPES: dict[Any, Any] = {
    list[str]: str,
    list[Integer]: np.int64,
    list[bool]: bool,
    Numbers: float,
}


def require_valid(is_valid: Any, message: str) -> None:
    """Raise ValueError with `message` unless `is_valid`."""
    if not is_valid:
        raise ValueError(message)


class _Model(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False)


class FrameModel(_Model):
    """A table stored by column. Subclasses declare the columns that must be present."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Column] = Field(init=False)

    @model_validator(mode="after")
    def check_lengths(self) -> Self:
        lengths = {len(column) for _, column in self}
        require_valid(len(lengths) <= 1, "the columns should have equal lengths")
        return self

    def to_frame(self) -> pd.DataFrame:
        """Convert to a data frame, with NaN for null."""
        fields, columns = type(self).model_fields, {}
        for name, values in self:
            column = pd.Series(
                values, dtype=_DTYPES[fields[name].annotation] if name in fields else None
            )
            columns[name] = column.astype(float) if column.dtype == object else column
        return pd.DataFrame(columns)


class PairsModel(FrameModel):
    source: list[str]
    target: list[str]


class EdgesModel(PairsModel):
    weight: Numbers
    std_weight: Numbers
    std_error: Numbers
    direction_support: Numbers

    @model_validator(mode="after")
    def check_intervals(self) -> Self:
        """The three columns of format 3 are optional, but occur together."""
        frame, columns = self.to_frame(), ["weight_low", "weight_high", "direction_known"]
        kinds = "".join(frame[name].dtype.kind for name in columns if name in frame)
        require_valid(
            frame.empty or kinds in ("", "ffb"),
            "weight_low and weight_high should be numbers, and direction_known Boolean",
        )
        return self


class DifferencesModel(PairsModel):
    q_value: Numbers


class BidirectedModel(PairsModel):
    std_weight: Numbers


class AssociationsModel(PairsModel):
    level: list[str]
    effect: Numbers
    std_error: Numbers
    p_value: Numbers
    q_value: Numbers
    direct: list[bool]
    via: list[str]


class VariablesModel(FrameModel):
    variable: list[str]
    order: list[Integer]
    root: list[bool]
    parents: list[Integer]
    children: list[Integer]
    non_gaussianity: Numbers
    gaussian_p_value: Numbers


class DependentResidualsModel(FrameModel):
    first: list[str]
    second: list[str]
    statistic: Numbers
    p_value: Numbers


class FactorScoresModel(FrameModel):
    sample: list[str]


class DiagnosticsModel(_Model):
    variables: VariablesModel
    edges: EdgesModel
    dependent_errors: DependentResidualsModel
    bidirected: BidirectedModel = BidirectedModel(source=[], target=[], std_weight=[])
    sample_size: Integer | None = None


class GraphModel(_Model):
    """A causal order, and the edges as parallel lists."""

    order: list[Integer]
    effects: list[Integer]
    causes: list[Integer]
    weights: list[float]

    @model_validator(mode="after")
    def check_acyclic(self) -> Self:
        n_variables, n_edges = len(self.order), len(self.effects)
        require_valid(
            sorted(self.order) == [*range(n_variables)], "order should list each variable once"
        )
        require_valid(
            len(self.causes) == len(self.weights) == n_edges,
            "the edge lists should have equal lengths",
        )
        require_valid(
            max(self.effects + self.causes, default=0) < n_variables,
            f"indices should be below {n_variables}",
        )
        rank = np.argsort(self.order)
        require_valid(
            np.all(rank[self.causes] < rank[self.effects]),
            "there should be no cycle, and causes first",
        )
        require_valid(
            len({*zip(self.effects, self.causes, strict=True)}) == n_edges, "no edge should repeat"
        )
        return self


class FunctionModel(_Model):
    effect: Integer
    cause: Integer
    knots: list[float]
    values: list[float]

    @model_validator(mode="after")
    def check_knots(self) -> Self:
        require_valid(
            len(self.knots) == len(self.values) > 1 and np.all(np.diff(self.knots) > 0),
            "knots should increase, and have one value each",
        )
        return self


class SummaryModel(_Model):
    samples: int
    set_aside: list[str]
    wild_cells: int
    effective_samples: int
    clusters: int
    loadings: FrameModel
    scores: FactorScoresModel


class DataModel(_Model):
    """`ModelledData`, with the matrices encoded by `result_data` and the mask as flat indices."""

    sample_ids: list[str] | list[int]
    values: str
    units: list[Integer]
    observed_columns: list[Integer]
    observed_values: str
    intervention_cells: list[Integer] | None
    subject_means: "DataModel | None"

    @model_validator(mode="after")
    def check_units(self) -> Self:
        require_valid(
            len(self.units) == len(self.sample_ids) > 0
            and max(self.units) == len(set(self.units)) - 1,
            "units should have one entry for each sample, numbered consecutively from 0",
        )
        return self


class NetworkModel(_Model):
    group: str
    graph: GraphModel
    diagnostics: DiagnosticsModel
    bootstrap: Annotated[list[GraphModel], Field(min_length=1)] | None
    summary: SummaryModel | None
    functions: list[FunctionModel] = []
    false_link_share: Annotated[float, Field(ge=0, le=1)] | None
    data: DataModel | None = None


class ScreeningModel(_Model):
    scores: Numbers
    proposed: list[NonNegativeInt]
    roots: list[NonNegativeInt]


class ExclusionsModel(FrameModel):
    name: list[str]
    lineage: list[str]
    reason: list[str]


class NoteModel(_Model):
    text: str
    warning: bool
    code: str = ""


class SettingsModel(_Model):
    """The options that every format holds. Others are kept as they are."""

    model_config = ConfigDict(extra="allow")
    method: str
    pruning: str
    samples: int
    counts: bool
    seed: int


class HeaderModel(_Model):
    format: Literal["rootscreen-result"]
    format_version: Annotated[int, Field(ge=1)]
    written_by: str


class _BodyModel(HeaderModel):
    settings: SettingsModel
    names: Annotated[list[str], Field(min_length=1)]
    screening: ScreeningModel


class ResultModel(_BodyModel):
    """The current format."""

    notes: list[NoteModel]
    annotations: FrameModel
    networks: Annotated[list[NetworkModel], Field(min_length=1)]
    differences: DifferencesModel | None
    associations: AssociationsModel | None = None
    excluded: ExclusionsModel | None = None

    @model_validator(mode="after")
    def check_references(self) -> Self:
        names, screening = self.names, self.screening
        require_valid(len(set(names)) == len(names), "names should list each variable once")
        require_valid(
            len({network.group for network in self.networks}) == len(self.networks),
            "networks should hold one for each group",
        )
        require_valid(
            len(screening.scores)
            == len(names)
            > max(screening.proposed + screening.roots, default=0),
            "screening should match names",
        )
        mentioned = self.differences.source + self.differences.target if self.differences else []
        for network in self.networks:
            graph, tables = network.graph, network.diagnostics
            sizes = {len(each.order) for each in (graph, *(network.bootstrap or ()))}
            require_valid(sizes == {len(names)}, "each graph should have a variable for each name")
            require_valid(
                tables.variables.variable == names, "diagnostics.variables should match names"
            )
            edges = [
                (names[cause], names[effect])
                for cause, effect in sorted(zip(graph.causes, graph.effects, strict=True))
            ]
            require_valid(
                [*zip(tables.edges.source, tables.edges.target, strict=True)] == edges,
                "diagnostics.edges should list the edges of the graph",
            )
            require_valid(
                {(function.effect, function.cause) for function in network.functions}
                <= {*zip(graph.effects, graph.causes, strict=True)},
                "functions should belong to edges of the graph",
            )
            mentioned += tables.dependent_errors.first + tables.dependent_errors.second
            mentioned += tables.bidirected.source + tables.bidirected.target
        require_valid(set(mentioned) <= set(names), "tables should mention only variables in names")
        return self


class _Version1Settings(SettingsModel):
    covariates: list[str]
    outcomes: list[str]


class Version1Model(_BodyModel):
    """Format 1, which held one graph and kept the variables' roles among its settings."""

    settings: _Version1Settings
    notes: list[str]
    warnings: list[str]
    lineages: dict[str, str]
    graph: GraphModel
    diagnostics: DiagnosticsModel
    bootstrap: Annotated[list[GraphModel], Field(min_length=1)] | None

    def migrate(self) -> ResultModel:
        """Convert to the current format."""
        roles = dict.fromkeys(self.settings.covariates, "covariate")
        roles |= dict.fromkeys(self.settings.outcomes, "outcome")
        is_taxon = [self.settings.counts and name not in roles for name in self.names]
        annotations = {
            "kind": ["abundance" if taxon else "measurement" for taxon in is_taxon],
            "role": [roles.get(name, "variable") for name in self.names],
            "lineage": [self.lineages.get(name, "") for name in self.names],
            "scale": ["log" if taxon else "linear" for taxon in is_taxon],
        }
        notes = [NoteModel(text=text, warning=False) for text in self.notes]
        notes += [NoteModel(text=text, warning=True) for text in self.warnings]
        network = dict(self) | {"group": "", "summary": None, "false_link_share": None}
        changes = {"notes": notes, "annotations": annotations, "networks": [network]}
        return ResultModel.model_validate(dict(self) | changes | {"differences": None})
