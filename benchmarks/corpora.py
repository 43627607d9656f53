"""Real sites to measure on: manuals from Debian's packages, downloaded once and not installed."""

import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

CACHE = Path(os.environ.get("EROS_MANUALS") or Path(gettempdir(), "eros-manuals"))
MANUALS = {
    "python": ("python3.11-doc", "usr/share/doc/python3.11/html"),
    "postgresql": ("postgresql-doc-15", "usr/share/doc/postgresql-doc-15/html"),
    "openjdk": ("openjdk-17-doc", "usr/share/doc/openjdk-17-jre-headless/api"),
}


def manual(name: str) -> Path:
    """The web root of a manual."""
    package, root = MANUALS[name]
    if not (CACHE / package).exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=CACHE) as work:
            subprocess.run(["apt-get", "-qq", "download", package], cwd=work, check=True)
            subprocess.run(["dpkg", "-x", *Path(work).glob("*.deb"), Path(work, "tree")], check=True)
            Path(work, "tree").rename(CACHE / package)
    return CACHE / package / root
