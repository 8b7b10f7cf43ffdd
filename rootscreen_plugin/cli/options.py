"""Options that several commands share. Those of an analysis are generated from `Options`."""

from collections.abc import Callable, Collection
from dataclasses import Field, fields
from pathlib import Path
from typing import Any

import click

from rootscreen_plugin.core.options import Options

type Callback = Callable[..., Any]
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
EXISTING_PATH = click.Path(exists=True, path_type=Path)

output_directory_option = click.option(
    "--out",
    "output_directory",
    required=True,
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The output directory.",
)
jobs_option = click.option(
    "--jobs", "n_jobs", type=int, help="The number of threads.  [default: all cores]"
)
scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")

_CLICK_TYPES = {"text": str, "file": EXISTING_FILE, "flag": bool, "integer": int, "number": float}
_LONG_FORMAT_FLAG = "--long-format"


class AnalysisCommand(click.Command):
    """A command whose --long-format takes three arguments, or one that lists all three names."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Repeat the flag before each name, as a click option has a fixed number of arguments."""
        remaining, expanded = list(args), []
        while remaining:
            expanded.append(remaining.pop(0))
            flag, equals, first_name = expanded[-1].partition("=")
            if flag != _LONG_FORMAT_FLAG or not (equals or remaining):
                continue
            if not equals:
                expanded.append(first_name := remaining.pop(0))
            other_names = [name for name in remaining[:2] if not name.startswith("-")]
            if first_name.count(",") < 2 and len(other_names) == 2:
                expanded += [f"{flag}={name}" for name in other_names]
                del remaining[:2]
        return super().parse_args(ctx, expanded)


def add_analysis_options(field_names: Collection[str] = ()) -> Callable[[Callback], Callback]:
    """Return a decorator that adds TABLE and these fields of `Options`; by default, all fields."""

    def decorate_callback(callback: Callback) -> Callback:
        for field in reversed(fields(Options)):
            if not field_names or field.name in field_names:
                callback = _create_click_option(field)(callback)
        return click.argument("table", type=EXISTING_FILE)(callback)

    return decorate_callback


def list_input_paths(options: dict[str, Any]) -> list[Path]:
    """Return the paths among the values of a command's options, repeatable ones included."""
    value_tuples = [value if isinstance(value, tuple) else (value,) for value in options.values()]
    return [value for values in value_tuples for value in values if isinstance(value, Path)]


def _create_click_option(field: Field[Any]) -> Callable[[Callback], Callback]:
    metadata, is_repeatable = field.metadata, field.default == ()
    choice_type = metadata["choices"] and click.Choice(metadata["choices"], case_sensitive=False)
    is_list = is_repeatable and metadata["flag"] != _LONG_FORMAT_FLAG
    return click.option(
        metadata["flag"],
        field.name,
        type=choice_type or _CLICK_TYPES[metadata["kind"]],
        is_flag=metadata["kind"] == "flag" or None,
        multiple=is_repeatable,
        default=field.default,
        show_default=bool(field.default),
        metavar=metadata["metavar"],
        help=metadata["help"] + (" Repeatable." if is_list else ""),
    )
