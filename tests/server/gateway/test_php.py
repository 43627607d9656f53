"""The example for PHP, with real nginx and php-fpm."""

import pytest
from twisted.internet.threads import deferToThread

from tests.support.gateway import BROWSER, NGINX, ROBOT, fetch
from tests.support.php import example_lines, php_fpm
from tests.support.publisher import write

FORMS = {"by-user-agent.conf": ROBOT, "anonymous.conf": BROWSER}
PAGES = ["/", "/wiki/A", "/index.php?title=B", "/index.php/C", "/staff/", "/staff/rota.php"]
SCRIPT = """<?php
if (str_ends_with($_SERVER['REQUEST_URI'], '.txt') || str_ends_with($_SERVER['REQUEST_URI'], '.xml')) {
    http_response_code(404);
    exit;
}
$seen = array_map('getenv', ['REQUEST_METHOD', 'SCRIPT_NAME', 'PATH_INFO', 'QUERY_STRING']);
echo "<title>Made for {$_SERVER['REQUEST_URI']}</title><p>", join(' ', $seen), '</p>';
?>""" + "".join(f'<a href="{target}">link</a>' for target in PAGES)
FILES = dict.fromkeys(["index.php", "staff/index.php", "staff/rota.php"], SCRIPT) | {"logo.png": "PNG"}
INCLUDE, FIRST = f"include {NGINX}/divert.conf;", "location / {"


@pytest.fixture(params=FORMS)
def php(request, gateway, daemons, tmp_path):
    """The walk reads an nginx without rules, so the gateway has a copy of every page."""

    async def php(old="", new="", **options):
        root, fpm, served = write(tmp_path / "www", FILES), php_fpm(daemons, tmp_path), gateway({})
        lines = example_lines(request.param, served.port, fpm)
        served.origin = daemons.nginx(root, lines)
        nginx, served.fpm = daemons.nginx(root, lines.replace(old, new, 1)), fpm
        served.visit = lambda *given, agent=FORMS[request.param], **headers: deferToThread(
            fetch, nginx.port, *given, User_Agent=agent, **headers
        )
        return await served.start(site=nginx.url, origin=served.origin.url, **options).walked()

    return php


async def test_no_kind_of_url_makes_php_run_again(php):
    served = await php()
    before = served.fpm.hits()
    for target in PAGES:
        reply = await served.visit(target)
        assert (reply.headers["Cache-Status"], f"for {target}<" in reply.body.decode()) == ("EROS; hit", True)
    assert (await served.visit("/logo.png")).body == b"PNG"
    assert served.fpm.hits() == before


async def test_php_sees_the_same_request_after_a_diversion_whether_the_gateway_is_up_or_down(php):
    served = await php()
    targets = "/wiki/New?a=%20&b", "/index.php/x%20y/z?q=1", "/staff/?x", "/missing.php"
    direct = [await deferToThread(fetch, served.origin.port, target, Cookie="a=b") for target in targets]
    assert [reply.status for reply in direct] == [200, 200, 200, 404]
    for _ in "up", "down":
        assert [(await served.visit(target)).body for target in targets] == [each.body for each in direct]
        await served.listener.close()
    assert served.tally.passed == {"unknown URL": 4}
    assert b"POST /index.php" in (await served.visit("/wiki/A", "POST", b"a=b")).body


@pytest.mark.parametrize(
    ("old", "new", "closed", "status"),
    [
        (INCLUDE, f"deny all; {INCLUDE}", PAGES, 403),
        (INCLUDE, f"{INCLUDE} auth_basic site; auth_basic_user_file /dev/null;", PAGES, 401),
        (FIRST, f"{FIRST} deny all;", ["/", "/wiki/A", "/staff/"], 403),
        (FIRST, f"location ^~ /staff/ {{ deny all; }} {FIRST}", PAGES[4:], 403),
        (FIRST, f"location = /staff/index.php {{ deny all; }} {FIRST}", ["/staff/"], 403),
        (FIRST, f"location = /index.php {{ deny all; }} {FIRST}", PAGES[:3], 403),
    ],
    ids=["script", "password", "before try_files", "folder", "after index", "after try_files"],
)
async def test_every_rule_on_the_way_to_the_script_holds(php, old, new, closed, status):
    served = await php(old, new)
    answers = {target: (await served.visit(target)).status for target in PAGES}
    assert answers == dict.fromkeys(PAGES, 200) | dict.fromkeys(closed, status)


async def test_the_shield_keeps_a_robot_from_php_and_lets_a_person_in(php):
    served = await php(shield=True, allowance=1)
    before = len(served.fpm.hits())
    statuses = [(await served.visit(f"/index.php?oldid={number}")).status for number in range(20)]
    assert len(served.fpm.hits()) - before == statuses.count(200) <= 1
    assert set(statuses) <= {200, 403, 429}
    assert (await served.visit("/index.php?oldid=1", agent=BROWSER, Cookie="eros=1")).status == 200
