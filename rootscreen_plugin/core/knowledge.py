"""Prior knowledge about the graph, by variable name."""

from collections.abc import Sequence
from dataclasses import dataclass

from rootscreen_plugin.core.names import Column


@dataclass(frozen=True)
class Knowledge:
    """Prior knowledge about the graph. Variables are names or column indices.

    Parameters
    ----------
    tiers : list of lists
        Groups in time order: nothing in a tier causes anything in an earlier one.
    roots : list
        Nothing causes these. Use it for covariates such as age or sex.
    sinks : list
        These cause nothing. Use it for outcomes.
    required, forbidden : lists of (cause, effect)
        Direct edges that must be, or must not be, in the graph.
    causes : list
        If given, only these and the roots may be causes, such as a list of transcription factors.
        Names that the table lacks are ignored.
    """

    tiers: Sequence[Sequence[Column]] = ()
    roots: Sequence[Column] = ()
    sinks: Sequence[Column] = ()
    required: Sequence[tuple[Column, Column]] = ()
    forbidden: Sequence[tuple[Column, Column]] = ()
    causes: Sequence[Column] = ()
