"""No secret goes out unencrypted unless `http://` was typed, and secrets follow a site's move to https."""

import pytest

import eros as api
from tests.support.daemons import PROGRAMS, until
from tests.support.robot import eros
from tests.support.tls import Authority
from tests.support.web import Reply, Site, links, moved, page

BASIC = "Basic YW5hOnB3"
SECRETS = "--auth", "ana:pw", "--header", "X-Key: k", "--header", "Cookie: s=1"
ALL, NONE = {(BASIC, "k", "s=1")}, {(None, None, None)}


def sent(site):
    return {tuple(map(hit.headers.get, ("Authorization", "X-Key", "Cookie"))) for hit in site.hits}


def members(hit):
    if hit.headers["Authorization"] != BASIC:
        return Reply("", 401)
    return page(hit.path, links("/a", "/b")) if hit.path in ("/", "/a", "/b") else None


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture
def secure(authority):
    with Site({"*": members}, tls=authority.context("127.0.0.1", "localhost")) as site:
        yield site


@pytest.fixture
def plain(secure):
    with Site({"*": lambda hit: moved(secure.url(hit.path))}) as site:
        site.bare = site.origin.removeprefix("http://")
        yield site


@pytest.fixture
def run(authority, tmp_path):
    return lambda *words, **more: eros(
        *words, "--ca-file", authority.file, "--delay", 0, cwd=tmp_path, **more
    )


@pytest.mark.parametrize("command", ["crawl", "get", "check"])
def test_they_wait_for_the_move_to_https(run, plain, secure, command):
    told = run(command, plain.bare, *SECRETS, "--header", "Accept-Language: de").stderr
    assert (sent(plain), sent(secure)) == (NONE, ALL)
    assert {hit.headers["Accept-Language"] for hit in plain.hits + secure.hits} == {"de"}
    assert "unencrypted" not in told


def test_so_do_those_of_a_list_and_a_password_in_the_url(run, plain, secure, tmp_path):
    run("get", "-", *SECRETS, input=f"url,n\n{plain.bare},1\n".encode())
    assert (sent(plain), sent(secure)) == (NONE, ALL)
    assert run("get", f"//ana:pw@{plain.bare}").json[-1]["title"] == "/"
    assert sent(plain) == NONE


@pytest.mark.parametrize("configured", [False, True])
def test_so_do_those_of_the_python_api(plain, authority, tmp_path, configured):
    (config := tmp_path / "robot.toml").write_text(f'urls = ["{plain.bare}"]' * configured)
    given = [plain.bare] * (not configured)
    pages = api.crawl(given, config=config, auth=("ana", "pw"), ca_file=authority.file, delay=0)
    assert sorted(record.title for record in pages) == ["/", "/a", "/b"]
    assert sent(plain) == NONE


def test_so_do_those_of_a_daemon_that_is_given_a_url(daemons, plain, secure, authority, tmp_path):
    state = "--state", tmp_path / "state"
    eros("add", plain.bare, *state)
    daemons.start(
        PROGRAMS / "twistd",
        "-n",
        "--pidfile=",
        "eros-robot",
        *state,
        *SECRETS,
        "--ca-file",
        authority.file,
        "--delay",
        0,
    )
    until(lambda: "/b" in secure.paths)
    assert (sent(plain), sent(secure)) == (NONE, ALL)


@pytest.mark.parametrize(("scheme", "in_clear"), [("", NONE), ("http://", ALL)])
def test_a_run_that_names_no_url_knows_what_was_typed(run, plain, secure, scheme, in_clear):
    run("crawl", scheme + plain.bare, *SECRETS, "--max-pages", 1)
    assert run("crawl", *SECRETS).stderr.startswith("3 pages: 2 new")
    plain.hits.clear()
    assert run("crawl", *SECRETS, "--refresh").stderr.startswith(
        "3 pages: 0 new, 0 changed, 0 gone, 0 failed"
    )
    assert (sent(plain), sent(secure)) == (in_clear, ALL)


def test_a_site_that_stays_on_http_gets_them_once_that_is_typed(run, plain):
    plain.routes["*"] = members
    assert (
        f"or {plain.origin} to send them unencrypted" in run("crawl", plain.bare, *SECRETS, status=1).stderr
    )
    assert sent(plain) == NONE
    assert run("crawl", plain.origin, *SECRETS).stderr.startswith("3 pages: 3 new")
    plain.hits.clear()
    run("crawl", *SECRETS, "--refresh")
    assert sent(plain) == ALL


def test_they_follow_no_move_to_another_host(run, plain, secure):
    plain.routes["*"] = moved(f"https://localhost:{secure.port}/")
    run("get", plain.origin, *SECRETS, status=1)
    assert sent(secure) == NONE


@pytest.mark.parametrize(
    "typed",
    [
        "ana:hunter2@127.0.0.1/docs",
        "ana:hunter2@x hunter2@127.0.0.1",
        "http://ana:hunter2/hunter2@127.0.0.1/",
        "//ana:hunter2@[127.0.0.1/",
        "http://ana:hunter2@127.0.0.1/" + "a" * 9000,
    ],
)
def test_a_refused_url_is_shown_without_its_password(typed):
    for refuse in api.crawl, lambda url: api.summarize("", url), lambda url: api.Client(None, url):
        with pytest.raises(api.UsageError, match=r"127\.0\.0\.1") as refusal:
            refuse(typed)
        assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    "words",
    ["", "crawl", "check", "why", "doctor", "ask", "status", "check . --base", "crawl --eros", "get -"],
)
def test_no_command_shows_the_password_of_a_url_without_a_scheme(words, tmp_path):
    typed = "ana:hunter2@127.0.0.1"
    told = eros(*words.split(), typed, input=typed.encode(), status=2, cwd=tmp_path).stderr
    assert "ana:***@127.0.0.1" in told
    assert "hunter2" not in told
