import socket

import pytest

from eros.apps.doctor import Doctor
from eros.apps.doctor.pages import differences
from eros.fetch import FetchOptions
from eros.protocol.seal import ServerKey
from eros.server.status import read_status
from tests.support.gateway import NGINX, nginx_lines
from tests.support.parts import free_port
from tests.support.php import example_lines, php_fpm
from tests.support.robot import eros
from tests.support.tls import Authority
from tests.support.web import links, page


@pytest.fixture
def root(tmp_path):
    (tmp_path / "staff").mkdir()
    (tmp_path / "index.html").write_text(
        page("Home", links("staff/rota.html", *(f"{n}.html" for n in range(30))))
    )
    for name in ("staff/rota", *range(30)):
        (tmp_path / f"{name}.html").write_text(page(name))
    return tmp_path


@pytest.fixture
def examine(reactor, root):
    async def run(nginx, line, patience=30):
        (root / "robots.txt").write_text(line)
        doctor = Doctor(reactor, nginx.url, FetchOptions(), 3, patience)
        return [finding async for finding in doctor.examine() if finding.verdict != "ok"]

    return run


def test_a_sound_deployment_passes_every_check(daemons, root):
    nginx = daemons.nginx(root)
    server = daemons.server(nginx.url, "--root", root)
    (root / "robots.txt").write_text(read_status(server.state).robots_line)
    found = eros("doctor", nginx.url, "--json").json
    assert [(each["check"], each["verdict"]) for each in found] == [
        (check, "ok") for check in ("robots.txt", "UDP", "key", "pages")
    ]
    (root / "robots.txt").unlink()
    assert "remedy" in eros("doctor", nginx.url, status=1).stdout


@pytest.mark.parametrize(
    "rule", ["deny all", "return 444", "return 302 /0.html", "add_header X-Robots-Tag noindex"]
)
async def test_a_small_sample_finds_a_folder_that_only_the_web_server_protects(daemons, root, examine, rule):
    nginx = daemons.nginx(root, f"location /staff/ {{ {rule}; }}")
    server = daemons.server(nginx.url, "--root", root)
    (finding,) = await examine(nginx, read_status(server.state).robots_line)
    assert finding.verdict == "failed"
    assert "staff/rota.html" in finding.detail
    assert "--exclude" in finding.remedy


@pytest.mark.parametrize(
    ("location", "is_copied"),
    [("/staff/", False), ("= /staff/index.html", True)],
    ids=["rule", "after index"],
)
async def test_a_copy_from_the_gateway_does_not_hide_a_refusal(daemons, root, examine, location, is_copied):
    (root / "staff/rota.html").rename(root / "staff/index.html")
    (root / "index.html").write_text(page("Home", links("staff/")))
    port = free_port()
    lines = nginx_lines("anonymous.conf", port, "") + "location = /robots.txt { }"
    nginx = daemons.nginx(root, lines + f"location {location} {{ deny all; }}")
    server = daemons.server(nginx.url, "--root", root, "--gateway", port)
    (finding,) = await examine(nginx, read_status(server.state).robots_line)
    assert (finding.verdict, "/staff/" in finding.detail) == ("failed", True)
    assert ("divert.conf" in finding.remedy) == is_copied


async def test_a_line_that_the_gateways_copy_still_lacks_is_checked_all_the_same(daemons, root, examine):
    port = free_port()
    nginx = daemons.nginx(root, nginx_lines("anonymous.conf", port, ""))
    (root / "robots.txt").write_text("User-agent: *\nDisallow:\n")
    server = daemons.server(nginx.url, "--root", root, "--gateway", port, "--rescan", 300)
    eros("get", nginx.url)  # Its request for robots.txt waits until the gateway has a copy.
    line = read_status(server.state).robots_line
    (finding,) = await examine(nginx, line)
    assert (finding.check, finding.verdict) == ("robots.txt", "warning")
    assert "eros notify" in finding.remedy
    eros("notify", nginx.url.rstrip("/") + "/robots.txt", "--state", server.state)
    assert await examine(nginx, line) == []


async def test_each_fault_on_the_way_has_its_remedy(daemons, root, examine):
    nginx = daemons.nginx(root)
    server = daemons.server("http://127.0.0.1:9", "--root", root)
    with socket.socket(type=socket.SOCK_DGRAM) as silent:
        silent.bind(("127.0.0.1", 0))
        for line, patience, check, remedy in [
            ("Eros: tcp://host", 30, "robots.txt", "eros status"),
            (f"Eros: udp://127.0.0.1:{silent.getsockname()[1]}", 0.05, "UDP", "firewall"),
            (f"Eros: {server.url}/{ServerKey.generate().public}", 30, "key", "eros status"),
            (f"Eros: {server.url}", 30, "UDP", "--site"),
        ]:
            (finding,) = await examine(nginx, line, patience)
            assert (finding.check, remedy in finding.remedy) == (check, True), finding


def test_an_https_site_that_is_read_through_its_origin_passes(daemons, root, tmp_path_factory):
    authority, port = Authority(tmp_path_factory.mktemp("authority")), free_port()
    certificate, key = authority.issue("127.0.0.1")
    tls = f"listen 127.0.0.1:{port} ssl; ssl_certificate {certificate}; ssl_certificate_key {key};"
    nginx, site = daemons.nginx(root, tls + "location /staff/ { deny all; }"), f"https://127.0.0.1:{port}/"
    server = daemons.server(site, "--origin", nginx.url, "--delay-factor", 0)
    (root / "robots.txt").write_text(read_status(server.state).robots_line)
    found = eros("doctor", site, "--ca-file", authority.file, "--json").json
    assert [each["verdict"] for each in found] == ["ok"] * 4


async def test_a_sample_of_a_part_of_the_site_is_called_that(daemons, root, examine, monkeypatch):
    monkeypatch.setattr("eros.apps.doctor.examination._PAGES_LISTED", 1)
    (root / "0.html").write_text(page("Many", links(*(f"{number:02000}.html" for number in range(140)))))
    nginx = daemons.nginx(root)
    (finding,) = await examine(
        nginx, read_status(daemons.server(nginx.url, "--root", root).state).robots_line
    )
    assert (finding.verdict, "first" in finding.detail) == ("warning", True)


def test_the_words_in_which_a_page_differs_are_shown(daemons, tmp_path):
    (tmp_path / "index.html").write_text(page("Home", "<p>A walrus eats many clams in a day."))
    nginx = daemons.nginx(tmp_path, "sub_filter clams 'crabs\x07';")
    server = daemons.server(nginx.url, "--root", tmp_path)
    (tmp_path / "robots.txt").write_text(read_status(server.state).robots_line)
    shown = eros("doctor", nginx.url).stdout
    assert "EROS has    walrus eats many clams in a day." in shown
    assert "site has    walrus eats many crabs" in shown
    assert "\x07" not in shown


def test_a_difference_is_found_late_in_a_long_page_and_inside_a_long_word():
    same = [str(number) for number in range(9000)]
    ((ours, theirs),) = differences([*same, "字" * 500 + "a"], [*same, "字" * 500 + "b"])
    assert (ours[-2:], theirs[-2:], len(ours) <= 100) == ("字a", "字b", True)


INCLUDE = f"include {NGINX}/divert.conf;"
# The only link to the script is one that the walk does not follow, as in a wiki.
WIKI = """<?php if (str_contains($_SERVER['REQUEST_URI'], '.xml')) { http_response_code(404); exit; }
echo "<title>{$_SERVER['REQUEST_URI']}</title><p>A page.";
?><a href="/wiki/A">A</a> <a href="/notes.txt">Notes</a> <a rel=nofollow href="/index.php?edit=1">Edit</a>"""


@pytest.mark.parametrize(
    ("edits", "offers", "verdict", "detail"),
    [
        ({}, True, "ok", "3 of 3"),
        ({}, False, "ok", "2 of 2"),
        ({INCLUDE: ""}, True, "failed", "all missed it"),
        ({INCLUDE: "", "location / {": "location / {" + INCLUDE}, True, "failed", "/index.php"),
        ({"Eros-Scheme $scheme": "Eros-Scheme https"}, True, "failed", "scheme"),
    ],
    ids=["example", "no UDP", "no include", "include before try_files", "other scheme"],
)
def test_it_says_whether_robots_reach_the_gateway(daemons, tmp_path, edits, offers, verdict, detail):
    (tmp_path / "index.php").write_text(WIKI)
    (tmp_path / "notes.txt").write_text("A file that nginx serves by itself.")
    (tmp_path / "robots.txt").touch()
    port, fpm = free_port(), php_fpm(daemons, tmp_path)
    lines = example_lines("by-user-agent.conf", port, fpm)
    for old, new in edits.items():
        lines = lines.replace(old, new)
    nginx = daemons.nginx(tmp_path, lines)
    server = daemons.server(nginx.url, "--origin", nginx.url, "--gateway", port, "--delay-factor", 0)
    (tmp_path / "robots.txt").write_text(read_status(server.state).robots_line * offers)
    finding = eros("doctor", nginx.url, "--json", status=int(verdict != "ok" or not offers)).json[-1]
    assert (finding["check"], finding["verdict"], detail in finding["detail"]) == ("gateway", verdict, True)
