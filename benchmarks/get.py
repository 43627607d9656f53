"""CPU time of `eros get` for one small page, beside Python doing nothing and importing the libraries."""

import sys
from collections.abc import Iterator
from statistics import median

from benchmarks.figures import Figure
from benchmarks.lab import Lab
from tests.support.daemons import PROGRAMS

_RUNS = 15
_PAGE = (
    '<!doctype html><html lang="en"><title>A small page</title><h1>A small page</h1>'
    '<p>It has a sentence about gardens and their tools, and links to <a href="/next">another page</a>.</p>'
)
_LIBRARIES = (
    "ada_url, click, icu4py.breakers, msgspec, resiliparse.parse.lang, sqlite3, turbohtml,"
    " twisted.application.service, twisted.internet.reactor, w3lib.encoding"
)


def measure(lab: Lab) -> Iterator[Figure]:
    root = lab.folder()
    (root / "index.html").write_text(_PAGE)
    commands = (
        (PROGRAMS / "eros", "get", lab.web_server(root).url),
        (sys.executable, "-c", "pass"),
        (
            sys.executable,
            "-c",
            f"import gc, sys; gc.disable(); sys.modules['OpenSSL'] = None; import {_LIBRARIES}; gc.freeze()",
        ),
    )
    rounds = [[1000 * lab.run(*command).cpu for command in commands] for _ in range(_RUNS)]
    ours, bare, libraries = map(median, zip(*rounds, strict=True))
    detail = f"{ours:.0f} ms against {bare:.0f} ms; importing its libraries takes {libraries:.0f} ms"
    yield Figure("CPU of eros get, against python -c pass", ours / bare, None, detail)
