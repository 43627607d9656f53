import pytest

from eros import summary
from eros.core.records import SHELL
from eros.summary.obstacles import CHALLENGE
from tests.summary.samples import PROSE, paths, record, response

SCRIPT = '<script src="/app.js"></script>'


@pytest.mark.parametrize("status", [200, 403, 503])
@pytest.mark.parametrize(
    "html",
    [
        "<title>Just a moment...</title><script>_cf_chl_opt={}</script>",
        "<title>Just a moment...</title><noscript>Enable JavaScript and cookies to continue</noscript>",
        "<title>Attention Required!</title><p>Please complete the security check to access example.org",
        "<title>Making sure you're not a bot!</title><p>Loading<script id=anubis_challenge>{}</script>",
        f"<title>example.org</title><h1>Checking your browser before accessing example.org</h1>{SCRIPT}",
        f"<title>Just a moment...</title><p>This will take a few seconds.{SCRIPT}",
        '<iframe src="https://geo.captcha-delivery.com/captcha/"></iframe>',
    ],
)
def test_a_challenge_is_an_obstacle(html, status):
    source = response(html, status=status)
    assert summary.digest(source).obstacle
    assert (record(source).skipped, record(source).text) == (CHALLENGE, None)


def test_a_header_can_announce_a_challenge():
    assert summary.digest(response("", status=403, cf_mitigated="challenge")).obstacle


@pytest.mark.parametrize(
    "body",
    [
        '<div id="root"></div>',
        '<noscript>You need to enable JavaScript to run this app.</noscript><div id="app">Loading…</div>',
        "<p>This site requires JavaScript.</p>",
        '<nav><a href="/x">Home</a></nav><div id="__next"></div><footer>© The lighthouse company</footer>',
        '<noscript><img src="/pixel"></noscript><app-root></app-root>',
    ],
)
def test_an_empty_shell_is_skipped_with_its_links(body):
    found = record(f'<title>App</title>{body}<a href="/about"></a>{SCRIPT}')
    assert (found.skipped, found.text, paths(found.links)[-1]) == (SHELL, None, "/about")


@pytest.mark.parametrize(
    "html",
    [
        f"<title>Just a moment</title><p>Checking your browser is what they say. {PROSE}{SCRIPT}",
        f"<title>Just a moment of calm</title><p>A short poem.{SCRIPT}",
        f"<title>Contact</title><form>Write to us, and verify you are human.<input></form>{SCRIPT}",
        '<p>Open daily.<script src="/cdn-cgi/challenge-platform/scripts/jsd/main.js"></script>',
        f'<div id="root"><p>Rendered on the server.</p></div><noscript>Enable JavaScript</noscript>{SCRIPT}',
        f"<h1>Loading docks</h1>{SCRIPT}",
        f"<p>Our map requires JavaScript. We are at 3 Harbour Road, and open daily.{SCRIPT}",
        f'<img src="/photo.jpg">{SCRIPT}',
        f'<nav><a href="/a">Alpha</a></nav>{SCRIPT}',
        f'<head>{SCRIPT}</head><frameset><frame src="/a"></frameset>',
        "<title>Blank</title>",
    ],
    ids=lambda html: html[:40],
)
def test_a_real_page_is_neither(html):
    assert record(html).has_content
