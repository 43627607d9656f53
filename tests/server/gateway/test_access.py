"""No rule of the site's is skipped on the way to the gateway, in a real nginx."""

import pytest
from twisted.internet.threads import deferToThread

from tests.support.gateway import BROWSER, NGINX, ROBOT, fetch, nginx_lines
from tests.support.web import Reply, links, page

FORMS = {"by-user-agent.conf": ROBOT, "anonymous.conf": BROWSER}
SECRET = page("Secret")
ROUTES = {"/": page("Home", links("/a")), "/a": SECRET, "/no": Reply("", 401), "/yes": "yes"}
ASK = "location = /no { proxy_pass ORIGIN; } location = /yes { proxy_pass ORIGIN; }"

# What the first release had in by-user-agent.conf and divert.conf, less what does not bear on access.
OLD_LINES = """
    location @eros {
        proxy_pass http://127.0.0.1:PORT$request_uri;
        proxy_set_header Host $host; proxy_set_header X-Forwarded-Proto $scheme;
        proxy_intercept_errors on; recursive_error_pages on; error_page 400 421 502 504 = @site;
    }
    location / { recursive_error_pages on; error_page 418 = @eros; return 418; deny all; }
    location @site { deny all; }"""


@pytest.fixture(params=FORMS)
def guarded(request, gateway, daemons, tmp_path):
    """The walk reads the origin itself, and @site has no rule: only `location /` protects the page."""

    async def guarded(rule, extra="", lines=None, http=""):
        served = await gateway(ROUTES).start().walked()
        passing = f"proxy_pass {served.site.origin};"
        lines = lines or nginx_lines(request.param, served.port, passing) + extra
        include = f"include {NGINX}/divert.conf;"
        lines = lines.replace(include, f"{include} {rule}").replace("ORIGIN", served.site.origin)
        served.nginx = daemons.nginx(tmp_path, lines.replace("PORT", str(served.port)), http)
        agent = FORMS[request.param]
        served.visit = lambda target="/a", **headers: deferToThread(
            fetch, served.nginx.port, target, User_Agent=agent, **headers
        )
        return served

    return guarded


@pytest.mark.parametrize(
    ("rule", "extra", "status"),
    [
        ("deny all;", "", 403),
        ("allow 192.0.2.1; deny all; satisfy any;", "", 403),
        ("auth_basic site; auth_basic_user_file /dev/null;", "", 401),
        ("auth_request /no;", ASK, 401),
        ("auth_request /no;", ASK + "error_page 401 = @in; location @in { return 302 /in; }", 302),
        ("limit_except POST { deny all; }", "", 403),
        ("return 451;", "", 451),
        ("return 418;", "", 418),
        ("return 502;", "", 403),
        ("if ($uri = /a) { return 410; }", "", 410),
        ("rewrite ^/a$ /closed last;", "location /closed { deny all; }", 403),
        ("location /a { deny all; }", "", 403),
        ("", "location ~ ^/a { deny all; }", 403),
        ("", "deny all;", 403),
    ],
)
async def test_a_rule_refuses_whether_the_gateway_is_up_or_down(guarded, rule, extra, status):
    served = await guarded(rule, extra)
    up = await served.visit()
    await served.listener.close()
    for reply in up, await served.visit():
        assert (reply.status, b"Secret" in reply.body) == (status, False)
    assert served.tally.gateway == {}


@pytest.mark.parametrize(
    "rule",
    [
        "",
        "allow 127.0.0.1; deny all;",
        "auth_request /yes;",
        "limit_except GET { deny all; }",
        "if ($uri = /b) { return 410; }",
        "proxy_intercept_errors on; proxy_set_header Host elsewhere;",
    ],
)
async def test_a_request_that_passes_the_rules_gets_the_copy(guarded, rule):
    served = await guarded(rule, ASK)
    served.site.hits.clear()
    reply = await served.visit(**{f"X_{number}": "x" * 7000 for number in range(3)})
    assert (reply.status, reply.body.decode()) == (200, SECRET)
    assert reply.headers["Cache-Status"] == "EROS; hit"
    assert "/a" not in served.site.paths


async def test_nginx_passes_on_the_date_of_a_copy(guarded):
    served, monday = await guarded(""), "Mon, 02 Nov 2026 10:00:00 GMT"
    head = f"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nDate: {monday}\r\n\r\n"
    served.site.routes["/a"] = (head + SECRET).encode()
    served.age()
    await served.walked()
    assert (await served.visit()).headers.get_all("Date") == [monday]


async def test_the_old_files_get_no_copy_whatever_the_client_sends(guarded):
    served = await guarded("", lines=OLD_LINES)
    for headers in {}, {"Eros_Scheme": "http", "Connection": "keep-alive", "X_Forwarded_Proto": ""}:
        assert (await served.visit(**headers)).status == 403
    assert served.tally.gateway == {"left to the site": 2}


@pytest.mark.parametrize(("rule", "status"), [("deny all;", 403), ("", 200)])
async def test_the_line_works_in_a_fastcgi_location_that_try_files_leads_to(guarded, rule, status):
    """No application listens, so a 200 is the gateway's."""
    passing = "fastcgi_pass unix:/nonexistent/php.sock;"
    lines = nginx_lines("anonymous.conf", "PORT", passing).replace("location / {", "location ~ \\.php$ {")
    served = await guarded(rule, lines=lines + "location / { try_files $uri /index.php$is_args$args; }")
    reply = await served.visit()
    assert (reply.status, b"Secret" in reply.body) == (status, status == 200)


async def test_a_request_past_limit_req_gets_no_copy(guarded):
    served = await guarded(
        "limit_req zone=slow;", http="limit_req_zone $server_port zone=slow:32k rate=1r/m;"
    )
    assert [(await served.visit()).status for _ in range(2)] == [200, 503]
