"""Conversion of causal-learn's BackgroundKnowledge, whose rules name nodes, patterns or tiers."""

import copy
import re
from collections.abc import Iterable
from itertools import permutations
from typing import Any

import numpy as np
from causallearn.graph.GraphNode import GraphNode

from rootscreen_plugin import Knowledge
from rootscreen_plugin.core.arrays import Floats, Mask
from rootscreen_plugin.core.messages import format_list
from rootscreen_plugin.core.names import make_default_names


def convert_background_knowledge(
    knowledge: Any, names: list[str], host_names: list[str]
) -> Knowledge:
    """Convert rules on the variables' `names`, or on `host_names`, which are X1, X2, ...

    If one rule requires an edge and another forbids it, the rule that covers fewer edges wins.
    Equally specific rules both remain, so that validation reports the conflict.
    """
    is_unnamed = names == make_default_names(len(names))
    namings = [host_names, names] if is_unnamed else [names, host_names]
    node_names = _select_node_naming(knowledge, namings)
    required = _compute_rule_sizes(
        knowledge.required_rules_specs, knowledge.required_pattern_rules_specs, node_names, namings
    )
    forbidden = _compute_rule_sizes(
        knowledge.forbidden_rules_specs,
        knowledge.forbidden_pattern_rules_specs,
        node_names,
        namings,
    )
    is_tier_violation = _find_tier_violations(knowledge, node_names)
    forbidden[is_tier_violation & np.isinf(forbidden)] = forbidden.size  # the least specific rule

    def list_edges(sizes: Floats, opposing_sizes: Floats) -> list[tuple[str, str]]:
        pairs = np.argwhere(np.isfinite(sizes) & (sizes <= opposing_sizes)).tolist()
        return [(names[cause], names[effect]) for cause, effect in pairs if cause != effect]

    return Knowledge(
        required=list_edges(required, forbidden), forbidden=list_edges(forbidden, required)
    )


def _select_node_naming(knowledge: Any, namings: list[list[str]]) -> list[str]:
    """Return the first of `namings` that has every node that a rule or a tier refers to."""
    pairs = knowledge.forbidden_rules_specs | knowledge.required_rules_specs
    referenced = {node.get_name() for nodes in (*pairs, knowledge.tier_value_map) for node in nodes}
    naming = min(namings, key=lambda candidate: len(referenced.difference(candidate)))
    if unknown := sorted(referenced.difference(naming)):
        raise ValueError(
            f"The background knowledge names unknown variables: {format_list(unknown)}."
        )
    return naming


def _compute_rule_sizes(
    node_rules: Iterable[tuple[Any, Any]],
    pattern_rules: Iterable[tuple[str, str]],
    node_names: list[str],
    namings: list[list[str]],
) -> Floats:
    """Return [cause, effect]: the edge count of the most specific rule on each edge, or infinity.

    A rule on two nodes has size 0, so that it is more specific than any pattern.
    """
    sizes = np.full((len(node_names), len(node_names)), np.inf)
    for patterns in pattern_rules:
        is_covered = _match_patterns(patterns, namings)
        sizes[is_covered] = np.minimum(sizes[is_covered], is_covered.sum())
    index_by_name = {name: index for index, name in enumerate(node_names)}
    for cause, effect in node_rules:
        sizes[index_by_name[cause.get_name()], index_by_name[effect.get_name()]] = 0
    return sizes


def _match_patterns(patterns: tuple[str, str], namings: list[list[str]]) -> Mask:
    """Return [cause, effect] under the first of `namings` in which both patterns match a name."""
    for naming in namings:
        causes, effects = ([bool(re.match(p, name)) for name in naming] for p in patterns)
        if any(causes) and any(effects):
            return np.outer(causes, effects)
    raise ValueError(
        f"The background knowledge has the patterns {patterns[0]!r} -> {patterns[1]!r}, which "
        f"match no pair of variables. The variables are {format_list(namings[0])}."
    )


def _find_tier_violations(knowledge: Any, node_names: list[str]) -> Mask:
    """Return [cause, effect]. The rules within a tier vary by version, so the host is queried."""
    tiers = copy.copy(knowledge)
    tiers.forbidden_rules_specs, tiers.forbidden_pattern_rules_specs = set(), set()
    nodes = [GraphNode(name) for name in node_names]
    members = [index for index, node in enumerate(nodes) if node in tiers.tier_value_map]
    is_violation = np.zeros((len(nodes), len(nodes)), bool)
    for cause, effect in permutations(members, 2):
        is_violation[cause, effect] = tiers.is_forbidden(nodes[cause], nodes[effect])
    return is_violation
