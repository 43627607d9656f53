"""examples/client.py, which knows only what docs/protocol.md says, against the real server."""

import json
import random
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.daemons import daemons  # noqa: F401

CLIENT = Path(__file__).parents[1] / "examples" / "client.py"
SITE = "http://127.0.0.1:8080/"
PAGES = [f"{number}.html" for number in range(60)]


def run(*arguments):
    # -S leaves out site-packages, so only the standard library can be imported.
    return subprocess.run(
        [sys.executable, "-S", CLIENT, *arguments], capture_output=True, text=True, timeout=90
    )


def read_feed(server, *cursor):
    done = run(server.url, SITE, *cursor)
    assert done.returncode == 0, done.stderr
    return {
        record["url"]: record for record in map(json.loads, done.stdout.splitlines())
    }, done.stderr.strip()


@pytest.fixture
def root(tmp_path):
    """Too much for one parcel, and too varied for one pull."""
    (tmp_path / "index.html").write_text("".join(f'<a href="{name}">{name}</a> ' for name in PAGES))
    for name in PAGES:
        (tmp_path / name).write_text(
            f"<title>{name}</title><p>{random.Random(name).randbytes(4000).hex(' ', 4)}"
        )
    return tmp_path


def test_it_reads_a_whole_feed_and_then_only_what_changed(daemons, root):  # noqa: F811
    server = daemons.server(SITE, "--root", root, "--rescan", "0")
    records, cursor = read_feed(server)
    assert [records[SITE + name]["title"] for name in PAGES] == PAGES

    (root / "7.html").write_text("<title>Edited</title><p>Walruses")
    changes, _ = read_feed(server, cursor)
    assert {url: record["title"] for url, record in changes.items()} == {SITE + "7.html": "Edited"}


def test_it_says_why_it_is_refused(daemons, root):  # noqa: F811
    done = run(daemons.server(SITE, "--root", root).url, "http://127.0.0.1:9/")
    assert (done.returncode, done.stderr) == (1, "refused: unknown-site\n")


def test_it_shows_its_usage_for_an_address_without_a_scheme():
    done = run("127.0.0.1:9", SITE)
    assert (done.returncode, "python client.py udp://" in done.stderr) == (1, True)
