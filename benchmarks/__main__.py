"""Runs the benchmarks. Exits 1 if a target is missed or a part cannot be measured."""

import argparse
import compileall
import os
import platform
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

import eros
from benchmarks.figures import Figure, Unmeasurable
from benchmarks.lab import Lab

WITH_TARGETS = (
    "wire",
    "recrawl",
    "files",
    "cpu",
    "get",
    "wide",
    "distance",
    "fairness",
    "scale",
    "visitors",
    "wiki",
    "rendering",
    "check",
    "extraction",
)
# These are programs of their own, and print their own tables.
PROGRAMS = ("search", "frontier", "cluster")
PARTS = (*WITH_TARGETS, *PROGRAMS)


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--chart", type=Path, metavar="SVG", help="also draw the savings")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {min(unknown)} (there are {', '.join(PARTS)})")

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the daemons are ended too.
    # As pip leaves a package, and has left the peers. A checkout may have no bytecode yet.
    compileall.compile_dir(Path(eros.__file__).parent, quiet=1)
    print(f"{os.cpu_count()} cores at load {os.getloadavg()[0]:.2f}, Python {platform.python_version()}")
    figures, failed = [], False
    for part in options.parts or PARTS:
        began = time.monotonic()
        print(f"\n{part}: {import_module(f'benchmarks.{part}').__doc__.splitlines()[0]}", flush=True)
        try:
            for figure in _measure(part):
                print(figure, flush=True)
                figures.append(figure)
        except (Unmeasurable, subprocess.CalledProcessError, pytest.skip.Exception) as error:
            print(f"Not measured: {error}")
            failed = True
        print(f"[{time.monotonic() - began:.0f} s]", flush=True)
    if options.chart:
        from benchmarks.chart import draw

        draw(figures, options.chart)
    return int(failed or not all(figure.is_met for figure in figures))


def _measure(part: str) -> Iterator[Figure]:
    if part in PROGRAMS:
        subprocess.run([sys.executable, "-m", f"benchmarks.{part}"], check=True)
        return
    with TemporaryDirectory(prefix="eros-benchmark-") as home, Lab(Path(home)) as lab:
        yield from import_module(f"benchmarks.{part}").measure(lab)


if __name__ == "__main__":
    sys.exit(main())
