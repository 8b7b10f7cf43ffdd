"""The options of `analyse` and `rootscreen fit`, defined once.

Only the standard library is imported, so that --help is immediate.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral
from typing import Any

from rootscreen_plugin.core.messages import check_choice

MIN_PREVALENCE = 0.2  # Below this fraction of the samples, a taxon's counts are nearly all zero.


def _define_option(
    default: Any,
    flag: str,
    help_text: str,
    kind: str = "text",
    choices: Sequence[str] = (),
    metavar: str | None = None,
) -> Any:
    """Define a field of kind text, file, flag, integer or number. The default () allows a list."""
    metadata = {
        "flag": flag,
        "help": help_text,
        "kind": kind,
        "choices": choices,
        "metavar": metavar,
    }
    return field(default=default, metadata=metadata)


@dataclass(frozen=True, eq=False)
class Options:
    """The options of an analysis. In Python, a data frame may replace a file."""

    samples_in: str | None = _define_option(
        None,
        "--samples-in",
        "Where the samples are, if the labels do not show it.",
        choices=("rows", "columns"),
    )
    rank: str | None = _define_option(
        None, "--rank", "Taxonomic rank, such as genus. For MetaPhlAn the default is species."
    )
    taxonomy: Any = _define_option(None, "--taxonomy", "Lineages for the features.", "file")
    counts: bool | None = _define_option(
        None,
        "--counts/--no-counts",
        "The table holds counts or proportions. By default its format and labels decide.",
        "flag",
    )
    min_depth: float | None = _define_option(
        None,
        "--min-depth",
        "With counts: a sample's minimum total. By default 1000, or 100 if many are low.",
        "number",
    )
    min_prevalence: float = _define_option(
        MIN_PREVALENCE,
        "--min-prevalence",
        "With counts: the fraction of samples that a taxon must occur in.",
        "number",
    )
    scale: str = _define_option(
        "auto",
        "--scale",
        "For measurements: auto takes logs where they fit clearly better.",
        choices=("auto", "log", "none"),
    )
    drop_missing: bool = _define_option(
        False, "--drop-missing", "Leave out samples with missing values.", "flag"
    )
    layer: str | None = _define_option(
        None,
        "--layer",
        "The AnnData layer, or raw. By default the counts, where a layer holds them.",
        metavar="NAME",
    )
    long_format: Sequence[str] = _define_option(
        (),
        "--long-format",
        "The three columns of a long table. Known layouts need no option.",
        metavar="SAMPLE VARIABLE VALUE",
    )
    metadata: Sequence[Any] = _define_option(
        (), "--metadata", "A table about the samples, joined by id.", "file"
    )
    sample_id: str | None = _define_option(
        None, "--sample-id", "The metadata's id column, where it is ambiguous.", metavar="NAME"
    )
    with_tables: Sequence[Any] = _define_option(
        (), "--with", "More measurements of the same samples, joined by id.", "file"
    )
    with_counts: Sequence[Any] = _define_option(
        (), "--with-counts", "Another sequencing library of the same samples.", "file"
    )
    covariates: Sequence[str] = _define_option(
        (), "--covariate", "A column that nothing causes.", metavar="NAME"
    )
    outcomes: Sequence[str] = _define_option(
        (), "--outcome", "A column that causes nothing.", metavar="NAME"
    )
    include: Sequence[str] = _define_option(
        (), "--include", "A metadata or text column to fit like any other.", metavar="NAME"
    )
    reference: Sequence[str] = _define_option(
        (),
        "--reference",
        "The level that a column's others are compared with.",
        metavar="NAME=LEVEL",
    )
    subject: str | None = _define_option(
        None,
        "--subject",
        'The column of subject ids. By default, detected; "" for none.',
        metavar="NAME",
    )
    time: str | None = _define_option(
        None,
        "--time",
        'The column of sampling times. By default, detected; "" for none.',
        metavar="NAME",
    )
    lags: int = _define_option(
        0, "--lags", "Also find effects from this many earlier visits.", "integer"
    )
    batches: Sequence[str] = _define_option(
        (), "--batch", "A column of levels to adjust for, even if numbered.", metavar="NAME"
    )
    group: str | None = _define_option(
        None, "--group", "Fit a network for each level, and test their differences.", metavar="NAME"
    )
    interventions: str | None = _define_option(
        None,
        "--interventions",
        "The column that names the variables perturbed in each sample, separated by semicolons.",
        metavar="NAME",
    )
    edge_model: str = _define_option(
        "auto",
        "--edge-model",
        "auto fits a smooth function where it beats a line.",
        choices=("auto", "linear"),
    )
    knowledge: Any = _define_option(
        None, "--knowledge", "Tiers, roots, sinks, and required or forbidden edges.", "file"
    )
    method: str = _define_option(
        "rootscreen", "--method", "rootscreen, rootscreen-once, directlingam, or a plugin's."
    )
    pruning: str | None = _define_option(
        None, "--pruning", "ebic or adaptive_lasso. By default, the method's own."
    )
    bootstrap: int | None = _define_option(
        None,
        "--bootstrap",
        "The number of resamples. By default, enough for the stable network; 0 gives one fit.",
        "integer",
        metavar="N",
    )
    seed: int = _define_option(0, "--seed", "The seed of all random numbers.", "integer")

    def __post_init__(self) -> None:
        for option in fields(self):
            value = getattr(self, option.name)
            if option.default == ():
                object.__setattr__(
                    self, option.name, _convert_to_tuple(value, option.metadata["kind"])
                )
            elif option.metadata["choices"] and value is not option.default:
                check_choice(option.name, value, option.metadata["choices"])
        object.__setattr__(self, "long_format", _parse_long_format(self.long_format))
        if not isinstance(self.lags, Integral) or self.lags < 0:
            raise ValueError(f"lags must be a non-negative integer, got {self.lags!r}.")

    @property
    def has_additional_tables(self) -> bool:
        """Whether further tables are joined to the primary one."""
        return bool(self.with_tables or self.with_counts)

    @property
    def implies_taxa(self) -> bool:
        """Whether an option shows that the table holds taxa."""
        return self.rank is not None or self.taxonomy is not None

    @property
    def named_columns(self) -> list[str]:
        """Every column that an option names."""
        design = [
            name for name in (self.subject, self.time, self.group, self.interventions) if name
        ]
        named = (*self.covariates, *self.outcomes, *self.include, *self.batches, *design)
        return list(dict.fromkeys(named))


def _parse_long_format(values: Sequence[str]) -> tuple[str, ...]:
    """Return three column names, given separately or in one string with commas or spaces."""
    texts = list(map(str, values))
    if len(texts) == 1:
        texts = texts[0].split("," if "," in texts[0] else None)
    names = tuple(text.strip(" ,") for text in texts)
    if values and not len(names) == len(set(names) - {""}) == 3:
        raise ValueError(
            "long_format (--long-format) must name three different columns: the sample, the "
            f"variable and the value. Got {list(values)!r}."
        )
    return names


def _convert_to_tuple(value: Any, kind: str) -> tuple[Any, ...]:
    """Wrap a single name, file or frame in a tuple."""
    if value is None:
        return ()
    if isinstance(value, Mapping) and kind == "text":
        return tuple(f"{name}={level}" for name, level in value.items())
    is_single = isinstance(value, str) if kind == "text" else not isinstance(value, list | tuple)
    return (value,) if is_single else tuple(value)
