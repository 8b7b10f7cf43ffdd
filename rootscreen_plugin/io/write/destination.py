"""All-or-nothing output that never overwrites a user's file.

An output directory holds a manifest with the checksums of the files that runs have written to it.
A file is replaced or removed only if it still has its recorded checksum. If a process is killed
while it moves its files, the next save to the same directory finishes the moves and cleans up.
"""

import hashlib
import os
import platform
import re
import shutil
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from rootscreen_plugin.core.messages import format_list

MANIFEST_NAME = ".rootscreen.sha256"
_COMMITTED_NAME = "committed"  # the staging directory, once all its files are complete
type Manifest = set[tuple[str, str]]
"""Pairs of a SHA-256 checksum and a file name."""


def check_output_directory(
    output_directory: Path, file_names: Iterable[str] = (), input_paths: Collection[Path] = ()
) -> None:
    """Check that files can be written, so that a run fails before any long computation.

    Parameters
    ----------
    output_directory : Path
        It need not exist yet.
    file_names : iterable of str
        The files that the run may write.
    input_paths : collection of Path
        The files that the run reads. They are protected even if the manifest lists them.

    Raises
    ------
    OSError
        If the directory is not writable, or a name belongs to an input or to a user's file.
    """
    ancestor = _find_existing_ancestor(output_directory)
    if not ancestor.is_dir():
        raise NotADirectoryError(
            f"Cannot write to {output_directory}: {ancestor} is a file, not a directory."
        )
    if not os.access(ancestor, os.W_OK):
        raise PermissionError(f"Cannot write to {output_directory}: {ancestor} is read-only.")
    paths = [output_directory / name for name in file_names]
    for path in paths:
        if path.exists() and any(map(path.samefile, input_paths)):
            raise FileExistsError(
                f"{path} is an input, and would be overwritten. Choose another output directory."
            )
    _check_replaceable(paths, _read_manifest(output_directory))


@contextmanager
def stage_outputs(
    output_directory: Path, stale_names: Collection[str] = (), resumed_names: Collection[str] = ()
) -> Iterator[Path]:
    """Stage files in a temporary directory, and move them only if the block raises no exception.

    Parameters
    ----------
    output_directory : Path
        The destination, which is created if necessary.
    stale_names : collection of str
        Unmodified outputs of earlier runs with these names are removed if the block does not
        write them again.
    resumed_names : collection of str
        Files that are replaced regardless of the manifest, because the caller has read them and
        writes all their content again.

    Yields
    ------
    Path
        The staging directory.
    """
    check_output_directory(output_directory)
    _recover_interrupted_saves(output_directory)
    # A rename is atomic only within one file system.
    parent = _find_existing_ancestor(output_directory)
    with TemporaryDirectory(prefix=f"{_get_scratch_prefix()}{os.getpid()}-", dir=parent) as scratch:
        scratch_directory = Path(scratch)
        staging_directory = scratch_directory / "staged"
        staging_directory.mkdir()
        yield staging_directory
        staged = set(map(_compute_manifest_entry, staging_directory.iterdir()))
        previous = _read_manifest(output_directory)
        staged_names = {name for _, name in staged}
        # Replacing a file with identical bytes loses nothing, so staged checksums count too.
        _check_replaceable(
            [output_directory / name for name in sorted(staged_names.difference(resumed_names))],
            previous | staged,
        )
        output_directory.mkdir(parents=True, exist_ok=True)
        # List both versions during the moves, so that every file stays replaceable if interrupted.
        _write_manifest(previous | staged, output_directory, scratch_directory)
        superseded_names = staged_names.union(stale_names)
        old_paths = [
            output_directory / name
            for name in superseded_names.difference(resumed_names)
            if _is_in_manifest(output_directory / name, previous)
        ]
        committed_directory = staging_directory.rename(scratch_directory / _COMMITTED_NAME)
        _swap_files(old_paths, committed_directory, output_directory)
        retained = {(checksum, name) for checksum, name in previous if name not in superseded_names}
        _write_manifest(staged | retained, output_directory, scratch_directory)


def _get_scratch_prefix() -> str:
    """Identify this machine, since on a shared file system a process id alone does not."""
    return f".rootscreen-{zlib.crc32(platform.node().encode()):08x}-"


def _swap_files(old_paths: list[Path], committed_directory: Path, output_directory: Path) -> None:
    """Move all old files out and then the new ones in, so the files are never of two runs."""
    retired_directory = committed_directory.with_name("retired")
    retired_directory.mkdir()
    vacant_paths = []
    try:
        _move_files(old_paths, retired_directory)
        targets = (output_directory / path.name for path in committed_directory.iterdir())
        vacant_paths = [path for path in targets if not path.exists()]
        _move_files(committed_directory.iterdir(), output_directory)
    except BaseException:
        for path in vacant_paths:
            path.unlink(missing_ok=True)
        _move_files(retired_directory.iterdir(), output_directory)
        raise


def _move_files(paths: Iterable[Path], directory: Path) -> None:
    for path in sorted(paths):
        path.replace(directory / path.name)


def _recover_interrupted_saves(output_directory: Path) -> None:
    """Remove the scratch directories of killed processes, and finish the moves that they began."""
    manifest = _read_manifest(output_directory)
    # A first save stages its files in an ancestor, as the output directory does not exist yet.
    parents = {output_directory, _find_existing_ancestor(output_directory.absolute().parent)}
    prefix = _get_scratch_prefix()
    for directory in [path for parent in parents for path in parent.glob(f"{prefix}*")]:
        match = re.fullmatch(r"(\d+)-\w+", directory.name.removeprefix(prefix))
        if not match or directory.is_symlink() or psutil.pid_exists(int(match[1])):
            continue
        for path in sorted(directory.glob(f"{_COMMITTED_NAME}/*")):
            target = output_directory / path.name
            is_free = not os.path.lexists(target) or _is_in_manifest(target, manifest)
            if is_free and _is_in_manifest(path, manifest):
                shutil.move(path, target)
        shutil.rmtree(directory, ignore_errors=True)


def _find_existing_ancestor(path: Path) -> Path:
    """Return `path` if it exists, or else its nearest existing parent."""
    return next(filter(Path.exists, (path.absolute(), *path.absolute().parents)))


def _check_replaceable(paths: Iterable[Path], manifest: Manifest) -> None:
    conflicts = [
        path for path in paths if os.path.lexists(path) and not _is_in_manifest(path, manifest)
    ]
    if conflicts:
        raise FileExistsError(
            f"{format_list(conflicts)} would be overwritten, and rootscreen replaces only its own "
            "unmodified outputs. Choose another output directory, or move these files."
        )


def _is_in_manifest(path: Path, manifest: Manifest) -> bool:
    return (
        any(name == path.name for _, name in manifest)  # Avoids hashing a user's large file.
        and path.is_file()
        and not path.is_symlink()
        and _compute_manifest_entry(path) in manifest
    )


def _compute_manifest_entry(path: Path) -> tuple[str, str]:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest(), path.name


def _read_manifest(output_directory: Path) -> Manifest:
    path = output_directory / MANIFEST_NAME
    text = path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""
    return set(re.findall(r"^([0-9a-f]{64})  (.+)$", text, re.MULTILINE))


def _write_manifest(manifest: Manifest, output_directory: Path, staging_directory: Path) -> None:
    """Replace the manifest atomically, in the format that `sha256sum --check` reads."""
    text = "".join(f"{checksum}  {name}\n" for checksum, name in sorted(manifest))
    (staging_directory / MANIFEST_NAME).write_text(text, encoding="utf-8")
    (staging_directory / MANIFEST_NAME).replace(output_directory / MANIFEST_NAME)
