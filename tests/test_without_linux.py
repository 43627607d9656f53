"""All but the server runs where Linux's own calls and /proc are missing, as they are on macOS."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.daemons import PROGRAMS, until
from tests.support.robot import eros
from tests.support.web import Site, links, page, text

PAGES = {"/": page("Home", links("/a", "/gone")), "/a": page("Quince")}


@pytest.fixture
def elsewhere(tmp_path):
    """Keywords for starting a process, which its own children inherit."""
    folder = Path(__file__).parent / "support" / "without_linux"
    added = {"PYTHONPATH": str(folder), "PYTHON_PROGRAMS_LOG": str(tmp_path / "programs")}
    return {"cwd": tmp_path, "env": os.environ | added}


def python(code, **how):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120, **how)


def test_the_calls_are_really_gone(elsewhere):
    assert "FileNotFoundError" in python("open('/proc/stat')", **elsewhere).stderr
    assert "AttributeError" in python("import os; os.sched_getaffinity(0)", **elsewhere).stderr


def test_a_site_is_crawled_searched_and_checked(elsewhere, tmp_path):
    with Site(dict(PAGES)) as site:
        assert "2 pages" in eros("crawl", site.url(), "--delay", 0, **elsewhere).stderr
        found = eros("check", site.url(), "--delay", 0, "--json", status=1, **elsewhere).json
    assert [finding["url"] for finding in found] == [site.url("/gone")]
    assert [hit["url"] for hit in eros("search", "quince", "--json", **elsewhere).json] == [site.url("/a")]
    assert "eros.runtime.worker" in (tmp_path / "programs").read_text()


def test_the_python_api_crawls_by_eros(elsewhere, daemons, tmp_path):
    with Site(dict(PAGES)) as site:
        server = daemons.server(site.origin, "--origin", site.origin, "--delay-factor", 0)
        site.routes["/robots.txt"] = text(f"Eros: {server.url}")
        code = f"import eros; print(sorted((p.title, p.via) for p in eros.crawl({site.url()!r}, delay=0)))"
        done = python(code, **elsewhere)
    assert done.stdout == "[('Home', 'eros'), ('Quince', 'eros')]\n", done.stderr
    assert "eros.cli.child" in (tmp_path / "programs").read_text()


def test_a_running_robot_is_seen_and_keeps_others_out(elsewhere, daemons, tmp_path):
    def is_running():
        return eros("status", "--json", **elsewhere).json[0]["running"]

    state = tmp_path / "eros-state"
    where = "--interface", "127.0.0.1", "--port", 0, "--state", state
    robot = daemons.start(PROGRAMS / "twistd", "-n", "--pidfile=", "eros-robot", *where, env=elsewhere["env"])
    until(lambda: "is at work" in robot.log)
    assert is_running()
    assert "in use by another" in eros("crawl", status=1, **elsewhere).stderr
    robot.kill()
    assert not is_running()


def test_a_crawl_may_open_more_files_than_macos_allows_at_first(elsewhere):
    code = """if True:
        from eros.runtime.daemon import steady_reactor
        steady_reactor()
        print(len([open("/dev/null") for _ in range(600)]))"""
    assert python(code, **elsewhere).stdout == "600\n"


def test_the_server_says_that_it_needs_linux(elsewhere, tmp_path):
    argv = PROGRAMS / "twistd", "-n", "--pidfile=", "eros-server", "--site", "http://127.0.0.1", "--root", "."
    done = subprocess.run([*argv, "--interface", "127.0.0.1"], capture_output=True, timeout=60, **elsewhere)
    assert (done.returncode, done.stderr.count(b"\n")) == (1, 1)
    assert b"the server needs Linux" in done.stderr
    assert not (tmp_path / "eros-state").exists()
