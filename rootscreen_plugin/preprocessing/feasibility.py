"""Checks that a design is identifiable and leaves enough samples, before any fit."""

import numpy as np
import pandas as pd
from scipy.linalg import null_space

from rootscreen_plugin.core.messages import format_count, format_list
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.core.visits import TIME_COLUMN, get_subject_indices, select_fitted_rows
from rootscreen_plugin.preprocessing.adjustment import adjust_for_design
from rootscreen_plugin.preprocessing.levels import MAX_LEVELS

MIN_SUBJECTS = 4  # to estimate the between-subject variance
_MIN_ROWS = 10  # With fewer, even a correlation of 0.8 is not significant in a small graph.
_RANK_TOLERANCE = 1e-10


def check_design(table: Table) -> Table:
    """Raise ValueError for an infeasible design; add a warning for collinear covariates."""
    if table.design.lags:
        _check_lags(table)
    if table.design.group is not None:
        _check_groups(table, table.design.group)
    fitted_rows = select_fitted_rows(table.select_declared_variables())
    groups = [adjust_for_design(group) for group in fitted_rows.values()]
    for level, group in zip(fitted_rows, groups, strict=True):
        _check_residual_dof(group, level)
    _check_declared_variation(groups)
    if collinear := _find_collinear_covariates(groups[0]):
        return table.add_note(
            f"Some covariates are collinear: {format_list(collinear)}. They are adjusted for, but "
            "their effects are not identifiable, so they get no edges.",
            warning=True,
            code="collinear-covariates",
        )
    return table


def _format_group(level: str) -> str:
    return f" in the group {level!r}" if level else ""


def _check_lags(table: Table) -> None:
    design = table.design
    if design.subject is None and 2 * table.samples[TIME_COLUMN].nunique() <= table.n_samples:
        raise ValueError(
            f"Many samples have the same time in {design.time}, so they are not one series. Name "
            "the column of subject ids with --subject."
        )
    if (max_visits := int(np.bincount(get_subject_indices(table)).max())) <= design.lags:
        raise ValueError(
            f"lags={design.lags} needs a subject with at least {design.lags + 1} visits, but no "
            f"subject has more than {format_count(max_visits, 'sample')}."
        )
    for level, group in select_fitted_rows(table).items():
        if group.n_samples < _MIN_ROWS:
            raise ValueError(
                f"Only {format_count(group.n_samples, 'sample')}{_format_group(level)} can follow "
                f"{format_count(design.lags, 'earlier visit')} without a gap, and lags need at "
                f"least {_MIN_ROWS}. A sample that a filter dropped leaves a gap."
            )


def _check_groups(table: Table, name: str) -> None:
    labels = table.samples[name]
    n_levels = labels.nunique()
    if not 2 <= n_levels <= MAX_LEVELS:
        raise ValueError(
            f"{name} has {format_count(n_levels, 'level')}; groups need 2 to {MAX_LEVELS}."
        )
    for level, n_samples in labels.value_counts().items():
        if n_samples < _MIN_ROWS:
            raise ValueError(
                f"The group {level!r} of {name} has only {format_count(n_samples, 'sample')}; "
                f"each group needs at least {_MIN_ROWS}. Merge it with another, or leave its "
                "samples out."
            )
    for batch in table.design.batches:
        n_combinations = len(table.samples[[batch, name]].drop_duplicates())
        if n_combinations == n_levels == table.samples[batch].nunique():
            raise ValueError(
                f"The batch {batch} is the same as the group {name}, so group differences are "
                "confounded with batch effects."
            )
    is_member = pd.crosstab(get_subject_indices(table), labels.to_numpy()) > 0
    if table.design.subject is not None and (is_member.sum(axis=1) == 1).all():
        for level, n_subjects in is_member.sum().items():
            if n_subjects < MIN_SUBJECTS:
                raise ValueError(
                    f"The group {level!r} of {name} has only "
                    f"{format_count(n_subjects, 'subject')}. At least {MIN_SUBJECTS} are needed to "
                    "separate group from subject effects."
                )


def _check_residual_dof(group: Table, level: str) -> None:
    """Require enough degrees of freedom after adjustment, within and between subjects."""
    design, covariates = group.design, group.select_columns(group.find_variables(role="covariate"))
    used_dof = group.adjustment_dof + np.count_nonzero(covariates.values.any(axis=0))
    if used_dof and group.n_samples - used_dof < _MIN_ROWS:
        subject = design.subject if design.within_subjects else None
        names = [subject, *design.batches, *(v.factor or v.name for v in covariates.variables)]
        raise ValueError(
            f"Adjusting for {format_list(filter(None, dict.fromkeys(names)))} takes up {used_dof} "
            f"of the {group.n_samples} samples{_format_group(level)} as degrees of freedom, and "
            f"at least {_MIN_ROWS} must remain."
        )
    if (means := group.subject_means) is not None:
        n_covariates = len(means.find_variables(role="covariate", per_subject=True))
        if means.n_samples - means.adjustment_dof - n_covariates < MIN_SUBJECTS - 1:
            fixed = format_list(means.names[k] for k in means.find_variables(per_subject=True))
            raise ValueError(
                f"{means.n_samples} subjects{_format_group(level)} are too few to test the "
                f"variables that are fixed within subjects: {fixed}."
            )


def _check_declared_variation(groups: list[Table]) -> None:
    """Require each covariate and outcome to vary in some group after adjustment."""
    design, variables = groups[0].design, groups[0].variables
    varies = np.zeros(len(variables), bool)
    for group in groups:
        varies |= np.where(
            [variable.per_subject for variable in variables],
            np.ptp((group.subject_means or group).values, axis=0) > 0,
            np.ptp(group.values, axis=0) > 0,
        )
    by_name = pd.Series(varies, [v.factor or v.name for v in variables], bool).groupby(level=0)
    if constant := [name for name, columns in by_name if not columns.any()]:
        confounders = filter(None, (*design.batches, design.group, design.subject))
        raise ValueError(
            f"{format_list(constant)} never changes within a level of {format_list(confounders)}, "
            "so their effects are confounded."
        )


def _find_collinear_covariates(group: Table) -> list[str]:
    """Find the covariates that are linear in the others, on the rows where each is tested."""
    names: list[str] = []
    for table, per_subject in (group, False), (group.subject_means or group, True):
        columns = table.find_variables(role="covariate", per_subject=per_subject)
        covariates = table.select_columns(columns).data
        correlations = covariates.loc[:, covariates.std() > 0].corr()
        if len(correlations) > 1:
            null_basis = null_space(correlations.to_numpy(), _RANK_TOLERANCE)
            names += list(correlations.index[(null_basis**2).sum(axis=1) > _RANK_TOLERANCE])
    return names
