import json
import shutil
import subprocess
import sys
import tempfile
import threading
from base64 import b64encode

import psutil
import pytest

import eros
from tests.support.daemons import until
from tests.support.web import links, page, prose


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    """The folder in which temporary states are made."""
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


def robots(parent=None):
    return [
        each for each in psutil.Process(parent).children() if "eros.cli.child" in " ".join(each.cmdline())
    ]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def titles(pages):
    return sorted(each.title for each in pages)


def test_a_plain_script_can_crawl_twice_also_inside_an_asyncio_loop(site, tmp_path, temporary):
    (script := tmp_path / "script.py").write_text(f"""
import asyncio, eros
async def titles():
    return sorted(page.title for page in eros.crawl({site.url()!r}, delay=0))
print(*asyncio.run(titles()))
unfinished = eros.crawl({site.url()!r}, delay=0)
print(next(unfinished).title)
""")
    ran = subprocess.run([sys.executable, "-Walways", script], capture_output=True, text=True, timeout=60)
    assert (ran.stdout, ran.stderr, ran.returncode) == ("A B Home\nHome\n", "", 0)
    until(lambda: not list(temporary.iterdir()))


def test_pages_come_while_the_crawl_runs_and_leaving_the_loop_ends_it(site, temporary, monkeypatch):
    monkeypatch.setenv("PASSWORD", "sesame")
    site.routes["/a"] = site.routes["/b"] = site.stall()
    for record in eros.crawl([site.url()], delay=0, auth="me=env:PASSWORD", header={"X-Key": "opal"}):
        assert (record.title, record.via) == ("Home", "http")
        (robot,) = robots()
        family = [robot, *robot.children()]
        shown = str([(each.cmdline(), each.environ()) for each in family])
        assert list(temporary.iterdir())
        break
    assert "sesame" not in shown
    assert "opal" not in shown
    assert site.hits[0].headers["Authorization"] == "Basic " + b64encode(b"me:sesame").decode()
    assert site.hits[0].headers["X-Key"] == "opal"
    assert all(map(has_ended, family))
    assert not list(temporary.iterdir())


@pytest.mark.parametrize("is_finished", [False, True])
def test_the_robot_ends_and_cleans_up_when_its_parent_is_killed(site, temporary, daemons, is_finished):
    site.routes["/"] = page("Home", "" if is_finished else links("/a"))
    site.routes["/a"] = site.stall()
    parent = daemons.start(
        sys.executable,
        "-uc",
        f"import eros, time\nfor page in eros.crawl({site.url()!r}, delay=0): print('got'); time.sleep(60)",
    )
    parent.wait_for(lambda: "got" in parent.log)
    (robot,) = robots(parent.process.pid)
    if is_finished:
        until(lambda: not robot.children())
    parent.kill()
    until(lambda: has_ended(robot))
    assert not list(temporary.iterdir())


def test_a_robot_that_is_killed_is_a_failure(site, temporary):
    site.routes["/a"] = site.stall()
    pages = eros.crawl(site.url(), delay=0)
    next(pages)
    robots()[0].kill()
    with pytest.raises(eros.ErosError, match="the robot was killed by signal 9"):
        list(pages)
    assert not list(temporary.iterdir())


def test_a_failed_job_raises_its_cause_and_logs_its_warnings(site, caplog):
    site.routes["/robots.txt"] = "User-agent: *\nDisallow: /\nEros: udp://127.0.0.1:1"
    secure = site.url().replace("http:", "https:")
    with pytest.raises(eros.ErosError, match=r"^no start URL could be read: .*disallowed by robots\.txt$"):
        list(eros.crawl(site.url(), secure, delay=0, timeout=0.1, no_eros=True))
    assert any("cannot be crawled" in each.message for each in caplog.records if each.name == "eros")


def test_a_twin_of_a_page_that_has_come_never_comes(site):
    """The later ones have shorter URLs, and so are the originals of an export."""
    text, came = prose("twin", 600), threading.Event()
    site.routes |= {
        "/": page("Home", links("/first-of-three", "/print")),
        "/first-of-three": page("Twin", text),
        "/print": page("Story", "In print.", head='<link rel="canonical" href="/story">'),
        "/story": lambda hit: came.wait(30) and page("Story", links("/exact", "/near")),
        "/exact": page("Twin", text),
        "/near": page("Twin", text + " Updated today."),
    }
    paths = []
    for record in eros.crawl(site.url(), delay=0, per_site=2):
        paths.append(record.url.removeprefix(site.origin))
        if record.title == "Twin":
            came.set()
    assert sorted(paths) == ["/", "/first-of-three", "/story"]
    assert {"/exact", "/near", "/print"} <= set(site.paths)


def test_a_given_state_is_kept_resumed_refreshed_and_read(site, tmp_path):
    state = tmp_path / "state"
    assert titles(eros.crawl(site.url(), state=state, delay=0, depth=0, keywords=2)) == ["Home"]
    with eros.Reader(state) as reader:
        assert titles(reader.pages()) == ["Home"]
        assert reader.get(site.url("/a")).skipped
        assert reader.get(site.url("/never-linked")) is None

    assert titles(eros.crawl(state=state, delay=0)) == ["A", "B", "Home"]
    assert site.paths.count("/") == 1
    with eros.Reader(str(state)) as reader:
        assert [each.status for each in reader.all()] == [200, 200, 200, 404]
        assert len(next(reader.pages()).keywords) == 2
        cursor = json.dumps(reader.cursor())

    site.routes["/b"] = page("New")
    assert titles(eros.crawl(state=state, delay=0, refresh=True)) == ["A", "Home", "New"]
    with eros.Reader(state) as reader:
        assert titles(reader.changes(json.loads(cursor))) == ["New"]

    with pytest.raises(eros.UsageError, match="keywords"):
        list(eros.crawl(state=state, keywords=3))


def test_a_cursor_is_refused_by_a_crawl_that_was_made_anew(site, tmp_path):
    def crawled(**options):
        shutil.rmtree(state := tmp_path / "state", ignore_errors=True)
        list(eros.crawl(site.url(), state=state, delay=0, **options))
        return eros.Reader(state)

    with crawled() as reader:
        cursor = json.loads(json.dumps(reader.cursor()))
        assert (list(reader.changes(cursor)), len(list(reader.changes({})))) == ([], 4)
    with crawled() as reader, pytest.raises(eros.UsageError, match="belongs to another crawl"):
        reader.changes(cursor)
    without_id = {site.origin: cursor[site.origin]}  # As version 1 gave it.
    with crawled(depth=0) as reader:
        for wrong, cause in (
            (without_id, "is ahead of this crawl"),
            ({"http://elsewhere.test": 1}, "is ahead of this crawl"),
            (json.dumps(cursor), "not what Reader.cursor"),
            ({"crawl [1]": 0}, "not what Reader.cursor"),
        ):
            with pytest.raises(eros.UsageError, match=cause):
                reader.changes(wrong)


def test_a_file_gives_the_urls_unless_the_call_does(site, tmp_path):
    (listed := tmp_path / "urls.txt").write_text(site.url("/b"))
    (config := tmp_path / "robot.toml").write_text(f"urls = ['{site.url('/a')}', '{listed}']")
    assert titles(eros.crawl(config=config, delay=0, depth=0)) == ["A", "B"]
    assert titles(eros.crawl(site.url(), config=config, delay=0, depth=0)) == ["Home"]


def test_a_file_gives_options_and_the_environment_no_database(site, tmp_path, monkeypatch):
    monkeypatch.setenv("EROS_DATABASE", "postgresql://127.0.0.1:1/none")
    (config := tmp_path / "robot.toml").write_text('delay = 0\ndepth = 0\nexclude = ["*/a"]')
    assert titles(eros.crawl(site.url(), config=config, depth=1)) == ["B", "Home"]


@pytest.mark.parametrize(
    ("urls", "mistake", "cause"),
    [
        ([], {}, "give a URL"),
        (["file:///etc/hostname"], {}, "not an http or https URL"),
        (["127.0.0.1:1"], {"depth": -1}, "^depth: '-1' is not a whole number from 0"),
        (["127.0.0.1:1"], {"delay": float("nan")}, "^delay: 'nan' is not a number"),
        (["127.0.0.1:1"], {"scope": "all"}, "^scope: 'all' is not one of"),
        (["127.0.0.1:1"], {"state": "a\0b"}, "^state: it holds a NUL"),
        (["127.0.0.1:1"], {"header": {"X": "a\nb"}}, "^header: .* line break"),
        (["127.0.0.1:1"], {"eros": "udp://127.0.0.1", "no_eros": True}, "contradict"),
    ],
)
def test_a_mistake_is_raised_at_the_call(urls, mistake, cause):
    with pytest.raises(eros.UsageError, match=cause):
        eros.crawl(*urls, **mistake)


@pytest.mark.parametrize("opening", [eros.Reader, lambda state: eros.crawl(state=state)])
def test_a_folder_without_a_crawl_is_refused(tmp_path, opening):
    with pytest.raises(eros.ErosError, match="there is no crawl in"):
        opening(tmp_path)


def test_a_crawl_may_be_kept_in_postgresql(site, database):
    assert titles(eros.crawl(site.url(), database=database, delay=0)) == ["A", "B", "Home"]
    with eros.Reader(database=database) as reader:
        assert titles(reader.pages()) == ["A", "B", "Home"]
        unfinished = reader.all()
        assert next(unfinished).title == "Home"
