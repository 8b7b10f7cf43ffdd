"""Console output: one line on standard error for each note, warning or error."""

import io
import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from rootscreen_plugin.core.messages import LOGGER


def print_message(message: object) -> None:
    """Print a note or a warning, with taxonomic lineages abbreviated."""
    from rootscreen_plugin.report.names import shorten_lineages  # Deferred: it imports pandas.

    _print_line(shorten_lineages(str(message)))


def _print_line(text: str) -> None:
    click.echo(format_printable(text), err=True)


def format_printable(text: str) -> str:
    """Replace line breaks and terminal escapes, which input labels may contain, with spaces."""
    return "".join(char if char.isprintable() else " " for char in text)


class ConsoleGroup(click.Group):
    """A command group that writes UTF-8, and prints warnings and user errors as single lines."""

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print_message(f"Warning: {message}")
            try:
                return super().invoke(ctx)
            except BrokenPipeError:
                raise  # click exits silently when a reader such as `head` closes the pipe.
            except (ValueError, OSError, MemoryError, ImportError) as error:
                _print_line(f"Error: {error}")  # Unabbreviated, as the user must type the names.
                raise SystemExit(1) from error


class _NoteHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print_message(record.getMessage())


@contextmanager
def print_logged_notes() -> Iterator[None]:
    """Print each note as soon as it is logged."""
    handler, previous_level = _NoteHandler(), LOGGER.level
    LOGGER.addHandler(handler)
    LOGGER.setLevel(logging.INFO)
    try:
        yield
    finally:
        LOGGER.setLevel(previous_level)
        LOGGER.removeHandler(handler)


@contextmanager
def announce_compilation() -> Iterator[None]:
    """Print one message if numba starts to compile."""
    from numba.core import event

    class CompilationListener(event.Listener):  # type: ignore[misc]
        has_announced = False

        def on_start(self, _: Any) -> None:
            if not self.has_announced:
                self.has_announced = True
                print_message(
                    "Compiling numerical kernels on first use (10 to 20 seconds). Later "
                    "runs skip this."
                )

        def on_end(self, _: Any) -> None:
            """Ignore the event; numba requires this method."""

    with event.install_listener("numba:compile", CompilationListener()):
        yield
