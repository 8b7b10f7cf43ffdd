"""The answer to a query for one total effect."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TotalEffect:
    """The mean change in `effect` per unit of `cause`, on the fitted scales.

    Attributes
    ----------
    cause, effect : str
    estimate : float
        Under the reported graph, with each undirected edge in its likelier direction.
    ci_low, ci_high : float
        A 95% interval that allows for the coefficients, the graph and the whole range.
    range_low, range_high : float
        The range of the estimate over the readings of the undirected and bidirected edges.
    lag : int
        The number of visits from the cause to the effect.
    unit : str
        Such as "log per unit" or "probability per log".
    """

    cause: str
    effect: str
    estimate: float
    ci_low: float
    ci_high: float
    range_low: float
    range_high: float
    lag: int
    unit: str

    @property
    def identified(self) -> bool:
        """Whether no undirected or bidirected edge changes the estimate."""
        return self.range_low == self.range_high

    def __str__(self) -> str:
        subject = f"The total effect of {self.cause} on {self.effect}"
        subject += f" at lag {self.lag}" * bool(self.lag)
        interval = f"{self.unit} (95% interval {self.ci_low:.3g} to {self.ci_high:.3g})"
        if self.identified:
            return f"{subject} is {self.estimate:.3g} {interval}."
        return (
            f"{subject} is not identified: depending on undirected or bidirected edges, it ranges "
            f"from {self.range_low:.3g} to {self.range_high:.3g} {interval}."
        )
