"""Which files of a folder are its owner's."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from eros.core.configuration import read_saved
from eros.core.errors import UsageError
from eros.core.limits import MIB
from eros.core.text import decode_saved

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_GITIGNORE_BYTES = MIB


def walk(root: Path) -> Iterator[str]:
    """The absolute paths of its files, without hidden ones, installed packages and folders that Git ignores.

    If Git ignores whatever the root holds, then that was built, and the user means all of it.
    """

    def fail(error: OSError) -> None:
        raise UsageError(f"cannot read {error.filename}: {error.strerror}")

    def is_ignored(folder: Path) -> bool:
        for above in folder.parents:
            if not (top and above.is_relative_to(top)):
                break
            if spec := rules(above):
                said = spec.check_file(f"{folder.relative_to(above)}/").include
                if said is not None:
                    return said
        return False

    def is_wanted(folder: Path) -> bool:
        is_installed = folder.name == "node_modules" or os.path.exists(folder / "pyvenv.cfg")
        return not (folder.name.startswith(".") or is_installed or (not is_built and is_ignored(folder)))

    root, top, rules = Path(os.path.abspath(root)), repository(root), cache(_gitignore)
    is_built = is_ignored(root / "any name")
    for parent, folders, names in os.walk(root, onerror=fail):
        folders[:] = sorted(folder for folder in folders if is_wanted(Path(parent, folder)))
        yield from (os.path.join(parent, name) for name in sorted(names) if not name.startswith("."))


def repository(folder: Path) -> Path | None:
    whole = Path(os.path.abspath(folder))
    return next((each for each in (whole, *whole.parents) if os.path.exists(each / ".git")), None)


def _gitignore(folder: Path) -> "GitIgnoreSpec | None":
    if not os.path.isfile(file := folder / ".gitignore"):
        return None
    from pathspec import GitIgnoreSpec

    patterns: list[Any] = []
    for line in decode_saved(read_saved(file, _GITIGNORE_BYTES)).splitlines():
        with suppress(ValueError, re.error):  # Git passes over a line that is no pattern.
            patterns += GitIgnoreSpec.from_lines([line]).patterns
    return GitIgnoreSpec(patterns)
