"""CPU time to check the links and anchors of the Python manual's folder, beside lychee."""

import json
import os
import shutil
from collections.abc import Iterator
from urllib.parse import unquote

from benchmarks.corpora import manual
from benchmarks.figures import Figure, Unmeasurable
from benchmarks.lab import Lab
from tests.support.daemons import PROGRAMS

# The manual has broken links, and each program says so by its status.
_LYCHEE_FOUND, _EROS_FOUND = 2, 1


def measure(lab: Lab) -> Iterator[Figure]:
    if not (lychee := shutil.which("lychee")):
        raise Unmeasurable("lychee is not on the PATH: conda-forge has it")
    root = manual("python")
    options = "--offline", "--include-fragments", "--no-progress", "--format=json", "--output=found"
    theirs = lab.run(lychee, *options, "--root-dir", root, root / "**/*.html", status=_LYCHEE_FOUND)
    command = PROGRAMS / "eros", "check", root, "--offline", "--json"
    ours = lab.run("sh", "-c", 'exec "$@" > found', "sh", *command, status=_EROS_FOUND)

    errors = json.loads((theirs.folder / "found").read_text())["error_map"].values()
    expected = {_file(error["url"]) for each in errors for error in each}
    found = {_file(json.loads(line)["url"]) for line in (ours.folder / "found").read_text().splitlines()}
    if missed := expected - found:
        raise Unmeasurable(f"lychee finds faults that EROS does not, such as {min(missed)}")
    detail = f"{ours.cpu:.1f} s against {theirs.cpu:.1f} s"
    yield Figure("CPU of eros check, in times that of lychee", ours.cpu / theirs.cpu, 5, detail, ceiling=True)


def _file(url: str) -> str:
    return os.path.normpath(unquote(url.removeprefix("file://").partition("#")[0]))
