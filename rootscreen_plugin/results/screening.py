"""The record of a root screening."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rootscreen_plugin.core.arrays import Floats


@dataclass(frozen=True, eq=False)
class ScreeningRecord:
    """Every column's score, the published cut, and the roots that passed verification."""

    names: list[str]
    scores: Floats
    """|M| of every column: near 0 for a root, and infinite if other columns determine it."""
    proposed: list[int]
    """The columns below the published cut."""
    roots: list[int]
    """The verified roots."""

    @property
    def cut(self) -> float:
        """The highest score below the largest jump."""
        return float(self.scores[self.proposed].max(initial=0))

    @property
    def rejected(self) -> list[int]:
        """Below the cut, but caused by a variable in a pairwise test, or correlated with a root."""
        return sorted(set(self.proposed) - set(self.roots))

    @property
    def added(self) -> list[int]:
        """Roots that the cut missed."""
        return sorted(set(self.roots) - set(self.proposed))

    def to_frame(self) -> pd.DataFrame:
        """Return the columns variable, score, below_cut and root, lowest score first."""
        columns = np.arange(len(self.names))
        frame = pd.DataFrame(
            {
                "variable": self.names,
                "score": self.scores,
                "below_cut": np.isin(columns, self.proposed),
                "root": np.isin(columns, self.roots),
            }
        )
        return frame.sort_values("score", kind="stable")
