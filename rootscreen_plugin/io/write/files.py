"""Writers of CSV, GraphML and DOT files. Each escapes labels so that they are read as text."""

import math
import re
from pathlib import Path
from typing import Any

import pandas as pd

from rootscreen_plugin.io.read.edges import FORMULA_PREFIX

_INVALID_XML_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_DOT_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n"})
_DOT_STYLES = {"directed": "", "undirected": ", dir=none", "bidirected": ", dir=both, style=dotted"}
_SYMMETRIC_ATTRIBUTES = ("directed", "edge_type", "group", "lag", "nonlinear", "presence")


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write the result of `format_csv` in UTF-8."""
    path.write_text(format_csv(frame), encoding="utf-8")


def write_numeric_csv(labels: pd.DataFrame, numbers: pd.DataFrame, path: Path) -> None:
    """Write the columns of both frames, by position. Arrow formats floats faster than pandas."""
    import pyarrow as pa
    from pyarrow import csv

    columns = [column for f in (labels.map(_escape_formula), numbers) for _, column in f.items()]
    table = pa.table(columns, names=[_escape_formula(column.name) for column in columns])
    with path.open("wb") as stream:
        csv.write_csv(table, stream)


def format_csv(frame: pd.DataFrame) -> str:
    """Return CSV text without the index, with an apostrophe before any formula-like label."""
    escaped = frame.copy(deep=False)
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        escaped[name] = frame[name].map(_escape_formula)
    return escaped.rename(columns=_escape_formula).to_csv(index=False, lineterminator="\n")


def _escape_formula(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and FORMULA_PREFIX.match(cell) else cell


def write_graphml(variables: pd.DataFrame, edges: pd.DataFrame, path: Path) -> None:
    """Write a directed multigraph in GraphML, with the other columns as attributes.

    An undirected or bidirected edge is a pair of opposite arcs with its `edge_type`, since networkx
    cannot read GraphML's mixed graphs. The second arc has `reverse` set and a `weight` of 0.

    Parameters
    ----------
    variables : DataFrame
        One row per variable and group, with the column `variable`.
    edges : DataFrame
        One row per edge, with the columns `source` and `target`. Lags and groups give parallel
        edges and self-loops.
    path : Path
    """
    import networkx as nx

    network: nx.MultiDiGraph[object] = nx.MultiDiGraph()
    for node in _convert_to_attributes(_pivot_groups(variables)):
        name = node.pop("variable")
        network.add_node(name, name=name, **node)  # Cytoscape displays the attribute `name`.
    for index, edge in enumerate(_convert_to_attributes(edges)):
        source, target = edge.pop("source"), edge.pop("target")
        network.add_edge(source, target, f"e{index}", **edge)
        if not edge["directed"]:
            labels = {key: edge[key] for key in _SYMMETRIC_ATTRIBUTES if key in edge}
            network.add_edge(target, source, f"e{index}r", weight=0.0, reverse=True, **labels)
    writer: Any = nx.GraphMLWriter(network)
    boolean_keys = {key.get("id") for key in writer.xml.iterfind("key[@attr.type='boolean']")}
    for element in writer.xml.iter("data"):
        if element.get("key") in boolean_keys:
            element.text = element.text.lower()  # networkx writes True, invalid in XML Schema.
    with path.open("wb") as stream:
        writer.dump(stream)


def _pivot_groups(variables: pd.DataFrame) -> pd.DataFrame:
    """Return one row per variable. A column that differs by group becomes `<column>_<level>`."""
    if "group" not in variables:
        return variables
    groups = {
        level: rows.drop(columns="group").set_index("variable")
        for level, rows in variables.groupby("group", sort=False)
    }
    columns = {}
    for name, first_values in next(iter(groups.values())).items():
        if all(rows[name].equals(first_values) for rows in groups.values()):
            columns[name] = first_values
        else:
            columns |= {f"{name}_{level!s}": rows[name] for level, rows in groups.items()}
    return pd.DataFrame(columns).reset_index()


def _convert_to_attributes(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """Omit missing values, and infinities, which Java and XML Schema spell differently."""
    return [
        {
            _escape_invalid_xml(key): _escape_invalid_xml(value)
            for key, value in row.items()
            if not pd.isna(value) and value not in (math.inf, -math.inf)
        }
        for row in frame.to_dict("records")
    ]


def _escape_invalid_xml(value: Any) -> Any:
    """Replace each character that XML forbids with its Python escape sequence."""
    if not isinstance(value, str):
        return value
    return _INVALID_XML_CHARACTER.sub(lambda match: repr(match[0])[1:-1], value)


def write_dot(variables: pd.DataFrame, edges: pd.DataFrame, path: Path) -> None:
    """Write a Graphviz digraph. The parameters are those of `write_graphml`.

    Node ids are numbers and names are labels, because DOT interprets a colon or backslash in an id.
    """
    node_ids = {name: f"n{index}" for index, name in enumerate(variables["variable"].unique())}
    lines = [
        f'  {node_id} [label="{name.translate(_DOT_ESCAPES)}"];'
        for name, node_id in node_ids.items()
    ]
    for edge in edges.to_dict("records"):
        label = "" if pd.isna(edge["weight"]) else f"{edge['weight']:.3g}"
        style = _DOT_STYLES[edge["edge_type"]]
        if "group" in edge:
            label = f"{edge['group']}: {label}".removesuffix(": ")
        if edge.get("nonlinear"):
            label += " (nonlinear)"
        if edge.get("lag"):
            label += f" (lag {edge['lag']})"
            style += ", style=dashed"
        endpoints = f"{node_ids[edge['source']]} -> {node_ids[edge['target']]}"
        lines.append(f'  {endpoints} [label="{label.translate(_DOT_ESCAPES)}"{style}];')
    path.write_text("\n".join(["digraph {", *lines, "}\n"]), encoding="utf-8")
