"""The sampling design: subjects, times, batches and groups, declared or auto-detected."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rootscreen_plugin.core import visits
from rootscreen_plugin.core.arrays import Array, Floats, Indices
from rootscreen_plugin.core.config import FitConfig
from rootscreen_plugin.core.messages import Note, format_count, format_list
from rootscreen_plugin.core.options import Options
from rootscreen_plugin.core.table import Design, Table
from rootscreen_plugin.preprocessing import design_detection
from rootscreen_plugin.preprocessing.adjustment import adjust_for_design
from rootscreen_plugin.preprocessing.levels import normalise_labels
from rootscreen_plugin.preprocessing.smooth_terms import select_smooth_terms
from rootscreen_plugin.preprocessing.subject_level import has_stronger_between_edges

# With fewer repeat visits per subject, a within-subject analysis would discard most of the study.
_MIN_REPEATS_PER_SUBJECT = 0.5
# A covariate with no more of its variance within subjects is tested between them. Age rises
# slightly between visits, yet only a comparison of subjects can show its effect.
_MAX_FIXED_WITHIN_FRACTION = 0.05
# Up to these fractions of variance within subjects, the subject means compete with the deviations.
# A declared subject or a time says that the rows are visits, so the means need more to qualify.
_MAX_VISIT_WITHIN_FRACTION, _MAX_REPLICATE_WITHIN_FRACTION = 0.25, 0.5


def declare_lagged_visits(table: Table, options: Options, config: FitConfig) -> Table:
    """With lags, number the subjects and visits before any filter, so no lag spans a dropped row.

    A row that lacks a declared time or subject is not numbered, and is dropped by a later step.
    """
    if not options.lags:
        return table
    table = replace(table, design=Design(lags=options.lags))
    declared_columns = [name for name in (options.subject, options.time) if name]
    is_known = table.samples[declared_columns].notna().all(axis=1).to_numpy()
    if not is_known.any():
        raise ValueError(f"No sample has a value in {' and '.join(declared_columns)}.")
    numbered = _declare_visits(table.select_columns([]).select_rows(is_known), options, config)
    rows = np.maximum(is_known.cumsum() - 1, 0)
    new_columns = numbered.samples.drop(columns=table.samples.columns).iloc[rows]
    return replace(table, design=numbered.design, notes=numbered.notes).assign_sample_columns(
        {str(name): column.to_numpy() for name, column in new_columns.items()}
    )


def declare_design(table: Table, options: Options, config: FitConfig) -> Table:
    """Set `table.design`, and number the subjects and visits if that is not yet done."""
    design = replace(
        table.design, batches=tuple(options.batches), group=options.group or None, lags=options.lags
    )
    categoricals = filter(None, (*design.batches, design.group))
    table = replace(table, design=design).assign_sample_columns(
        {name: normalise_labels(table.samples[name]) for name in categoricals}
    )
    if not visits.has_times(table):
        table = _declare_visits(table, options, config)
    is_metadata_used = options.named_columns or table.design.subject or table.design.time
    if options.metadata and not is_metadata_used:
        raise ValueError(
            "Name the metadata columns to use, with --covariate, --outcome, --subject, --batch or "
            f"--group. It has {format_list(table.samples)}."
        )
    return table


def _declare_visits(table: Table, options: Options, config: FitConfig) -> Table:
    return _resolve_times(*_resolve_subjects(table, options, config), options, config)


def _resolve_subjects(table: Table, options: Options, config: FitConfig) -> tuple[Table, Indices]:
    """Set `design.subject`, and return the subject number of each row."""
    ids = table.samples[options.subject] if options.subject else None
    if options.subject is None and config.detect_design:
        ids = design_detection.find_subject_column(table, options.named_columns)
    if ids is None:
        return table, np.zeros(table.n_samples, np.int64)
    if options.subject is None:
        table = table.add_note(
            f"Took {ids.name} as the subject, since its ids repeat. --subject names another, "
            'or "" for none.',
            code="detected-subject",
        )
    labels = ids.astype(str).str.strip().str.normalize("NFC")
    subjects = np.unique(labels.to_numpy(str), return_inverse=True)[1]
    is_missing = ids.isna().to_numpy()  # Each row without an id is a subject of its own.
    subjects[is_missing] = len(subjects) + np.arange(is_missing.sum())
    return replace(table, design=replace(table.design, subject=str(ids.name))), subjects


def _resolve_times(table: Table, subjects: Indices, options: Options, config: FitConfig) -> Table:
    """Set `design.time`, and number the visits."""
    if options.time:
        return _assign_times(table, subjects, table.samples[options.time])
    has_subjects = table.design.subject is not None
    if options.time is None and (options.lags or config.detect_design):
        reserved = [name for name in options.named_columns if name not in options.covariates]
        if (column := design_detection.find_time_column(table, reserved)) is not None:
            series = _assign_times(table, subjects, column)
            advice = '--time names another, or "" for none.'
            if has_subjects or options.lags:
                return series.add_note(
                    f"Took {column.name} as the time. {advice}", code="detected-time"
                )
            # If many samples share each time, the study is cross-sectional.
            is_series = 2 * column.nunique() > len(column)
            names = design_detection.find_autocorrelated_variables(series) if is_series else []
            if len(names) > 1:
                return series.add_note(
                    f"Took {column.name} as the time, since {format_list(names)} are "
                    f"autocorrelated over it, which would create false edges. {advice}",
                    code="detected-time",
                )
    may_be_series = options.time is None and config.detect_design and not has_subjects
    if options.lags or (may_be_series and design_detection.has_serial_rows(table)):
        reason = (
            "With no --time"
            if options.lags
            else 'Since most variables drift (--time "" ignores that)'
        )
        visit_indices = np.asarray(pd.Series(subjects).groupby(subjects).cumcount(), float)
        return visits.number_visits(table, subjects, visit_indices).add_note(
            f"{reason}, took the rows as evenly spaced visits in their order.",
            code="row-order-as-time",
        )
    return visits.number_visits(table, subjects, None) if has_subjects else table


def _assign_times(table: Table, subjects: Indices, column: "pd.Series[str]") -> Table:
    if (times := visits.parse_times(column)) is None:
        raise ValueError(
            f"The times in {column.name} must be numbers, dates or numbered labels such as V1, "
            f"got {format_list(column.unique()[:3])}."
        )
    design = replace(table.design, time=str(column.name))
    return visits.number_visits(replace(table, design=design), subjects, times)


def plan_adjustments(table: Table) -> Table:
    """Decide, once for all resamples, on within-subject comparison and trend removal."""
    if table.design.subject is not None:
        table = _plan_subject_comparison(table)
    design = table.design
    if design.time is not None and (design.within_subjects or design.subject is None):
        # The trend stays if it is collinear with a covariate or outcome, such as a treatment that
        # all subjects begin at the second of two visits.
        declared = table.select_declared_variables()
        detrended = replace(design, remove_trend=True)
        varies_before = adjust_for_design(declared).values.any(axis=0)
        varies_after = adjust_for_design(replace(declared, design=detrended)).values.any(axis=0)
        if np.array_equal(varies_before, varies_after):
            table = replace(table, design=detrended)
    table = select_smooth_terms(table)
    if design.lags:
        n_fitted = sum(group.n_samples for group in visits.select_fitted_rows(table).values())
        table = table.add_note(
            f"{n_fitted} of the {table.n_samples} samples follow "
            f"{format_count(design.lags, 'earlier visit')} without a gap; the others only provide "
            "lagged values.",
            code="lagged-samples",
        )
    return table


def _plan_subject_comparison(table: Table) -> Table:
    """Set `design.within_subjects`, and mark the variables that are fixed within subjects."""
    subjects, groups = visits.get_subject_indices(table), visits.select_fitted_rows(table).values()
    visit_counts = np.concatenate([np.bincount(visits.get_subject_indices(g)) for g in groups])
    within_fractions = _compute_within_fractions(table.values, subjects)
    is_constant = within_fractions[table.find_variables(role="variable")] == 0
    has_duplicates_only = 2 * is_constant.sum() > len(is_constant)
    min_repeats = max(_MIN_REPEATS_PER_SUBJECT * len(visit_counts), 1)
    summary = (
        f"{table.n_samples} samples come from {format_count(int(subjects.max()) + 1, 'subject')}"
    )
    if has_duplicates_only or (visit_counts - 1).sum() < min_repeats:
        return table.add_note(
            f"{summary}, with too few repeats that differ to compare them, so each subject counts "
            "as one sample.",
            code="subjects-averaged",
        )
    if _prefers_subject_means(table, within_fractions):
        return table.add_note(
            f"{summary}. The repeats differ little, as technical replicates do, and the subject "
            "means show stronger relations than the changes within subjects. So edges rest on the "
            "differences between subjects, and each subject counts as one sample.",
            code="subjects-averaged",
        )
    table = replace(table, design=replace(table.design, within_subjects=True)).add_note(
        f"{summary}. Edges rest on the changes within each subject.", code="within-subjects"
    )
    max_fractions = [_MAX_FIXED_WITHIN_FRACTION * (v.role == "covariate") for v in table.variables]
    is_fixed = pd.Series(
        within_fractions <= max_fractions, [v.factor or v.name for v in table.variables]
    )
    fixed = np.flatnonzero(is_fixed.groupby(level=0).transform("all"))
    if not fixed.size:
        return table
    table = table.update_variables(fixed, per_subject=True).add_flag(fixed, "fixed within subjects")
    # A time-varying variable cannot cause a time-invariant one.
    return table.update_variables(
        table.find_variables(per_subject=True, role="variable"), role="covariate"
    ).add_note(
        "Tested across subjects, being fixed within each: "
        f"{format_list(is_fixed.index[fixed].unique())}.",
        code="between-subject-variables",
    )


def _prefers_subject_means(table: Table, within_fractions: Floats) -> bool:
    """Test whether averaging each subject loses nothing that was declared, and fits better."""
    design, subjects = table.design, visits.get_subject_indices(table)
    is_treatment = np.array([v.role == "covariate" or bool(v.factor) for v in table.variables])
    is_treatment[table.find_variables(kind="abundance")] = False
    has_crossover = (within_fractions[is_treatment] > _MAX_FIXED_WITHIN_FRACTION).any() or (
        design.group is not None
        and table.samples[design.group].groupby(subjects).nunique().max() > 1
    )
    if design.lags or has_crossover:
        return False
    is_detected = any(note.code == "detected-subject" for note in table.notes)
    has_visits = (
        visits.has_times(table)
        and table.samples[visits.TIME_COLUMN].groupby(subjects).nunique().max() > 1
    )
    may_be_replicates = is_detected and not has_visits
    return has_stronger_between_edges(
        table, _MAX_REPLICATE_WITHIN_FRACTION if may_be_replicates else _MAX_VISIT_WITHIN_FRACTION
    )


def count_fitted_samples(table: Table, group_tables: list[Table]) -> int:
    """Count the samples of `table` that the design admits to the prepared `group_tables`."""
    if table.design.subject is not None and not table.design.within_subjects:
        return table.n_samples  # An averaged sample is fitted as part of its subject's mean.
    return sum(group.n_samples + len(group.outlier_rows) for group in group_tables)


def build_unfitted_notes(table: Table, group_tables: list[Table]) -> list[Note]:
    """Give the number of the other samples, and the reason."""
    design = table.design
    if not (n_unfitted := table.n_samples - count_fitted_samples(table, group_tables)):
        return []
    reasons = []
    if design.lags:
        reasons.append(f"lacks the {format_count(design.lags, 'earlier visit')} that lags need")
    if design.within_subjects:
        scope = " in its group" if design.group else ""
        reasons.append(f"has no other sample of its subject{scope} to be compared with")
    text = (
        f"Left {format_count(n_unfitted, 'sample', of=table.n_samples)} out of the network's "
        f"equations, and kept {table.n_samples - n_unfitted:,}: each {', or '.join(reasons)}."
    )
    return [Note(text, code="excluded-by-design")]


def _compute_within_fractions(values: Array, subjects: Indices) -> Floats:
    """Compute the fraction of each column's variance that is within subjects.

    It is exactly 0 for a column that is fixed within subjects, and NaN for a constant column.
    """
    frame = pd.DataFrame(values, dtype=float)
    deviations = frame - frame.groupby(subjects).transform("min")
    deviations -= deviations.groupby(subjects).transform("mean")
    return np.asarray(deviations.var() / frame.var())
