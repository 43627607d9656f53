"""Which pages are rendered, and when one has settled."""

import pytest

from eros import summary
from eros.core import urls
from eros.core.errors import UsageError
from eros.core.responses import RENDERED, Response
from eros.policy.rendering import Glance, RenderOptions, Settling
from tests.support.web import links, page

SCRIPT = '<script src="/app.js"></script>'
ABOUT = "<h1>Harbour Books</h1><p>We sell used books at 3 Harbour Road. Come and see us.</p>"


def digest(html, *headers):
    return summary.digest(
        Response("http://a.test/", 200, (("content-type", "text/html"), *headers), html.encode())
    )


@pytest.mark.parametrize(
    ("html", "is_shell"),
    [
        (f'<div id="app"></div>{SCRIPT}', True),
        (f"{ABOUT}<p>Loading...</p>{SCRIPT}", True),
        (f'{ABOUT}<img src="shop.jpg"><div class="x" id=root>\n</div>{SCRIPT}', True),
        (f"{ABOUT}<shop-app></shop-app>{SCRIPT}", True),
        (f'{ABOUT}<script>document.write("<p>" + quote)</script>', True),
        (f"{ABOUT}{SCRIPT}", False),
        (f"{ABOUT}<p>Loading...</p>", False),
        (f"{ABOUT}<h2>Loading data</h2>{SCRIPT}", False),
        (f"{page('a')}{page('b')}<p>Loading...</p>{SCRIPT}", False),
    ],
)
def test_a_shell_may_have_a_sentence_or_two_of_its_own(html, is_shell):
    assert digest(html).shell is is_shell


def test_routes_are_links_only_in_a_rendered_page():
    html = page("a", links("#/one", "#!/two#part", "#/", "#!", "#top"))
    assert digest(html).links == ()
    assert digest(html, RENDERED).links == ("http://a.test/#/one", "http://a.test/#!/two")


def test_a_route_is_part_of_a_url_but_not_of_its_path():
    url = urls.tidy("http://a.test/book/?utm_source=x#/guide/a.png?id=1#part")
    assert url == "http://a.test/book/#/guide/a.png?id=1"
    assert (urls.folder(url), urls.path(url), urls.extension(url)) == ("http://a.test/book/", "/book/", "")


def test_a_click_without_a_browser_is_refused():
    with pytest.raises(UsageError, match="--render"):
        RenderOptions(click=("button",))


def settled_at(shows, settling=None, start=1):
    """In tenths of a second. `shows` gives the glance at each of those, and may make requests."""
    settling = settling or Settling()
    return next((at for at in range(start, 300) if settling.is_settled(shows(at, settling), at / 10)), None)


def test_a_quiet_page_has_settled_in_half_a_second():
    assert settled_at(lambda at, _: Glance(100)) == 6


def test_a_starved_page_is_given_its_glances_however_long_they_take():
    settling = Settling()
    assert [settling.is_settled(Glance(100), now) for now in (1, 2, 3, 4, 5)] == [False] * 4 + [True]


def test_loading_is_waited_for_but_not_for_ever():
    assert 25 <= settled_at(lambda at, _: Glance(100) if at >= 20 else Glance(7, is_loading=True)) <= 26
    assert 50 <= settled_at(lambda at, _: Glance(7, is_loading=True)) <= 52


def test_a_slow_answer_is_waited_for():
    def shows(at, settling):
        if at == 2:
            settling.asked("1", "http://a.test/api")
        if at == 150:
            settling.answered("1", "http://a.test/api", at / 10)
        return Glance(7, is_loading=at < 150)

    assert 155 <= settled_at(shows) <= 156


def test_polling_does_not_keep_a_page_from_settling():
    def shows(at, settling):
        settling.asked(str(at), url := f"http://a.test/tick?t={at}")
        settling.answered(str(at), url, at / 10)
        return Glance(100)

    assert settled_at(shows) <= 10


def test_nor_does_a_long_poll_or_a_ticker():
    settling = Settling()
    settling.asked("1", "http://a.test/events")
    assert settled_at(lambda at, _: Glance(100), settling) <= 52
    assert settled_at(lambda at, _: Glance(at)) <= 52


def test_a_page_is_scrolled_to_its_end():
    assert 35 <= settled_at(lambda at, _: Glance(100, scrolled=min(at, 30))) <= 36
