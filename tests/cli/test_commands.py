"""The `eros` command as a user meets it."""

import gzip
import os
import pty
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from eros.cli.main import command
from eros.runtime.state import claim
from tests.summary.test_documents import pdf
from tests.support.daemons import PROGRAMS, until
from tests.support.robot import eros
from tests.support.web import Reply, Site, links, moved, page, text


@pytest.fixture(scope="module")
def web():
    routes = {
        "/": page("Home", links("/a", "/old", "/private", "/broken")),
        "/a": page("A \x1b[2J", links("/deep")),
        "/deep": page("Deep"),
        "/old": moved("/a"),
        "/broken": Reply("", 501),
        "/robots.txt": text("User-agent: *\nDisallow: /private"),
    }
    with Site(routes) as site:
        yield site


@pytest.fixture(scope="module")
def crawled(web, tmp_path_factory):
    state = tmp_path_factory.mktemp("crawled")
    summary = eros("crawl", web.url(), "--delay", 0, "--state", state).stderr
    assert summary.startswith("3 pages: 3 new, 0 changed, 0 gone, 1 failed.")
    return "--state", state


def test_export_gives_pages_and_with_all_every_url_and_its_status(web, crawled):
    assert [record["url"] for record in eros("export", *crawled).json] == [
        *map(web.url, ("/", "/a", "/deep"))
    ]
    others = {record["url"]: record for record in eros("export", *crawled, "--all").json}
    assert others[web.url("/old")]["location"] == web.url("/a")
    assert others[web.url("/private")] == {
        "url": web.url("/private"),
        "status": None,
        "skipped": "disallowed by robots.txt",
    }


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("/deep", ["collected", "/a, at depth 2", "by HTTP, status 200"]),
        ("/private", ["skipped: disallowed by robots.txt", "Disallow: /private", "at depth 1"]),
        ("/broken", ["failed: HTTP 501", "1 request for it"]),
    ],
)
def test_why_tells_how_a_url_was_found_and_what_became_of_it(web, crawled, path, words):
    told = eros("why", web.url(path), *crawled).stdout
    assert all(each in told for each in words), told


def test_why_does_not_lead_to_a_page_through_itself(web, crawled, tmp_path):
    state = shutil.copytree(crawled[1], tmp_path / "state")
    with closing(sqlite3.connect(state / "robot.db")) as db, db:
        db.execute("UPDATE urls SET referrer = ? WHERE url = ?", [web.url("/deep"), web.url("/a")])
    assert eros("why", web.url("/a"), "--json", "--state", state).json[0]["path"] == [web.url("/deep")]


def test_why_tells_a_loop_of_redirects(tmp_path):
    with Site({"/": moved("/pong"), "/pong": moved("/")}) as site:
        eros("crawl", site.url(), "--delay", 0, "--state", tmp_path, status=1)
    told = eros("why", site.url(), "--state", tmp_path).stdout
    assert f"redirects to {site.url('/pong')} > {site.url()}, which is a loop" in told


def test_status_speaks_to_people_programs_and_prometheus(crawled):
    assert "3 from 1 site" in eros("status", *crawled).stdout
    (status,) = eros("status", *crawled, "--json").json
    assert (status["running"], status["urls"]["received"]) == (False, 4)
    assert 'eros_robot_urls{state="failed"} 1.0' in eros("status", *crawled, "--prometheus").stdout


def test_get_follows_redirects_and_no_links_and_keeps_no_state(web, tmp_path):
    web.hits.clear()
    redirect, record = eros("get", web.url("/old"), "--words", 1, "--delay", 0, cwd=tmp_path).json
    assert (redirect["status"], record["url"], record["text"]) == (301, web.url("/a"), "link")
    assert web.paths == ["/robots.txt", "/old", "/a"]
    assert not os.listdir(tmp_path)


def test_get_succeeds_with_an_answer_that_is_no_page():
    routes = {
        "/a.css": Reply("p {}", headers={"Content-Type": "text/css"}),
        "/": Reply(page("Home"), headers={"Last-Modified": "Mon, 01 Jan 2024 00:00:00 GMT"}),
    }
    with Site(routes) as site:
        [style] = eros("get", site.url("/a.css"), "--delay", 0).json
        [old] = eros("get", site.url("/"), "--date", "2025-01-01", "--delay", 0).json
    assert style["skipped"] == "not a document: text/css"
    assert old["skipped"] == "not modified since that date"


def test_ask_prints_use_http_as_skipped(daemons, tmp_path):
    for name in "index.html", "run.php":
        (tmp_path / name).write_text(page("Home"))
    site = "http://127.0.0.1:9/"
    server = daemons.server(site, "--root", tmp_path)
    home, script = eros("ask", server.url, site, site + "run.php", "--type", "C").json
    assert (home["title"], home["via"], script["skipped"]) == ("Home", "eros", "use HTTP")


def test_a_config_file_is_read_however_it_was_saved_and_flags_overrule_it(web, tmp_path):
    config = tmp_path / "robot.toml"
    lines = (
        f'urls = ["{web.url()}"]',
        "delay = 0",
        "max-pages = 1",
        'parts = ["title"]',
        "words = 9",
        "port = 1",
    )
    config.write_bytes("\r\n".join(lines).encode("utf-16"))
    eros("crawl", "--config", config, "--words", 1, cwd=tmp_path)
    assert [record["text"] for record in eros("export", "--config", config, cwd=tmp_path).json] == ["link"]


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["crawl", "http://[bad"], 2, "[bad"),
        (["crawl", "URL", "--parts", "h9"], 2, "h9"),
        (["crawl", "URL", "--delay", "nan"], 2, "--delay"),
        (["crawl", "URL", "--select", "a["], 2, "a["),
        (["crawl", "URL", "--config", "typo.toml"], 2, "did you mean delay"),
        (["crawl", "URL", "--config", "absent.toml"], 2, "absent.toml"),
        (["crawl", "URL", "--state", "typo.toml"], 1, "not a directory"),
        (["crawl", "URL", "--state", "busy"], 1, "in use"),
        (["crawl", "URL", "--state", "served"], 1, "served holds the state of an EROS server"),
        (["crawl", "URL", "--state", "damaged"], 1, "robot.db is damaged"),
        (["crawl", "URL/private", "--delay", "0"], 1, "disallowed by robots.txt"),
        (["crawl"], 1, "no crawl in eros-state"),
        (["crawl", "URL", "--max-size", "32MiB"], 2, "'32MiB' is not a whole number from 1 to 1,024"),
        (["crawl", "URL", "--revisit-max", "600"], 2, "--revisit-min, which is 3600"),
        (["crwal"], 2, "did you mean crawl?"),
        (["help"], 2, "eros --help"),
        (["server"], 2, "twistd -n eros-server"),
        (["add", "damaged"], 2, "damaged is a folder"),
        (["add", "."], 2, ". is a folder"),
        (["add", "absent.txt"], 2, "cannot read absent.txt"),
        (["add", "http://ann:secret@127.0.0.1/"], 2, "--auth"),
    ],
)
def test_a_mistake_gets_one_line_that_names_its_cause(web, tmp_path, arguments, status, cause):
    (tmp_path / "typo.toml").write_text("dealy = 1")
    (tmp_path / "served").mkdir()
    (tmp_path / "served" / "server.json").touch()
    (tmp_path / "damaged").mkdir()
    (tmp_path / "damaged" / "robot.db").write_bytes(b"junk" * 999)
    with claim(tmp_path / "busy"):
        said = eros(
            *(word.replace("URL", web.origin) for word in arguments), status=status, cwd=tmp_path
        ).stderr
    assert cause in said.splitlines()[-1]
    assert len(said.splitlines()) <= 1 + ("robots.txt" in cause)


def test_a_terminal_shows_progress_and_ctrl_c_stops_a_crawl_that_then_resumes(tmp_path):
    ours, theirs = pty.openpty()
    with Site({"/": page("Home", links("/slow"))}) as site, open(ours, "rb", 0) as screen:
        site.routes["/slow"] = site.stall()
        argv = [PROGRAMS / "eros", "crawl", site.url(), "--delay", "0", "--state", tmp_path]
        with subprocess.Popen(argv, stderr=theirs, env=os.environ | {"TERM": "xterm"}) as crawl:
            os.close(theirs)
            until(lambda: b"1 page  1 queued" in (line := screen.read(4096)) and b"(http)" in line)
            crawl.send_signal(signal.SIGINT)
            assert crawl.wait(30) == 130
        site.routes["/slow"] = page("Slow")
        assert eros("crawl", "--delay", 0, "--state", tmp_path).stderr.startswith("2 pages: 1 new")


def test_ask_tells_a_terminal_what_it_waits_for(web):
    ours, theirs = pty.openpty()
    with socket.socket(type=socket.SOCK_DGRAM) as silent, open(ours, "rb", 0) as screen:
        silent.bind(("127.0.0.1", 0))
        argv = [PROGRAMS / "eros", "ask", f"udp://127.0.0.1:{silent.getsockname()[1]}", web.url()]
        with subprocess.Popen(argv, stderr=theirs, env=os.environ | {"TERM": "xterm"}) as ask:
            os.close(theirs)
            until(lambda: b"waiting for the server" in screen.read(4096))
            ask.kill()


def test_a_folder_named_like_a_host_does_not_hide_that_host(tmp_path):
    (tmp_path / "127.0.0.1").mkdir()
    eros("add", "127.0.0.1", cwd=tmp_path)
    assert [record["url"] for record in eros("export", "--all", cwd=tmp_path).json] == ["http://127.0.0.1/"]


def test_the_ending_of_out_stands_in_for_the_format(crawled, tmp_path):
    eros("export", *crawled, "--out", tmp_path / "a.CSV.gz")
    assert gzip.decompress((tmp_path / "a.CSV.gz").read_bytes()).decode("utf-8-sig").startswith("url,status,")
    eros("export", *crawled, "--out", tmp_path / "b.csv", "--format", "jsonl")
    assert (tmp_path / "b.csv").read_text().startswith('{"url"')
    assert "warc needs" in eros("export", *crawled, "--out", tmp_path / "c.warc.gz", status=2).stderr


def test_a_dash_pipes_a_graph_from_one_command_to_another(crawled, tmp_path):
    edges = eros("graph", "export", *crawled, "--collected", "--out", "-", cwd=tmp_path).stdout
    assert len(eros("graph", "rank", "--edges", "-", "--json", input=edges.encode(), cwd=tmp_path).json) == 3


def test_check_takes_a_robots_file_whose_scope_is_wider_than_its_own(web, tmp_path):
    (tmp_path / "robot.toml").write_text('scope = "domain"\ndelay = 0')
    assert (
        " on 3 pages"
        in eros("check", web.url("/"), "--config", "robot.toml", "--offline", status=1, cwd=tmp_path).stderr
    )
    assert "--scope" in eros("check", web.url(), "--scope", "web", status=2).stderr


def test_help_shows_values_as_they_are_typed():
    told = subprocess.check_output([PROGRAMS / "twistd", "eros-robot", "-h"], text=True)
    assert "--words N|all" in told
    assert "udp://HOST:PORT" in told


def test_every_command_loads_and_none_installs_a_reactor():
    assert all(command.get_command(None, name).name == name for name in command.list_commands(None))
    program = """if True:
        import eros, pkgutil, sys
        for module in pkgutil.walk_packages(eros.__path__, "eros."):
            if module.name != "eros.__main__":
                __import__(module.name)
        sys.exit("twisted.internet.reactor" in sys.modules)"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_no_command_loads_pyopenssl():
    pytest.importorskip("OpenSSL")
    program = """if True:
        import sys, eros.cli.child, eros.taps.robot, eros.taps.server
        from eros.cli.main import command
        from eros.runtime.daemon import steady_reactor
        for name in command.list_commands(None):
            command.get_command(None, name)
        steady_reactor()
        import eros.apps.web.service
        sys.exit("OpenSSL.SSL" in sys.modules)"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_without_the_documents_extra_a_crawl_says_so_and_a_refresh_with_it_reads_them(tmp_path):
    def tagged(hit):
        headers = {"Content-Type": "application/pdf", "ETag": '"1"'}
        return Reply(pdf(), 304 if hit.headers["If-None-Match"] else 200, headers)

    (tmp_path / "pypdfium2.py").write_text("raise ModuleNotFoundError(name=__name__)")
    crawl = "crawl", "--delay", 0, "--state", tmp_path / "state"
    with Site({"/a.pdf": tagged}) as site:
        told = eros(
            *crawl, site.url("/a.pdf"), status=1, env=os.environ | {"PYTHONPATH": str(tmp_path)}
        ).stderr
        assert "pip install 'eros[documents]'" in told
        eros(*crawl, "--refresh")
    assert [page["title"] for page in eros("export", *crawl[3:]).json] == ["Lamp & oil"]
