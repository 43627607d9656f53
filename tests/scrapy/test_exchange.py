import pytest
from scrapy import Request
from scrapy.settings import Settings

from eros.core.records import Record
from eros.scrapy.exchange import as_response, plain_url, robot_name

URL = "http://127.0.0.1:1/page"


def test_a_plain_request_is_known_by_its_url_as_a_browser_writes_it():
    headers = {"Referer": URL, "Accept-Language": "en", "User-Agent": "mine/1", "Accept": None}
    request = Request("http://LOCALHOST:80/a/../b#top", headers=headers)
    assert plain_url(request, Settings({"USER_AGENT": "mine/1"})) == "http://localhost/b"


@pytest.mark.parametrize(
    "request_",
    [
        Request(URL, method="HEAD"),
        Request(URL, body=b"query"),
        Request(URL, cookies={"a": "b"}),
        Request(URL, headers={"Accept-Language": "de"}),
        Request(URL, headers={"User-Agent": "a phone"}),
        Request(URL, headers={"If-None-Match": "x"}),
        Request(URL, meta={"proxy": "http://127.0.0.1:2"}),
        Request(URL, meta={"dont_use_eros": True}),
        Request(URL, meta={"retry_times": 1}),
        Request(URL, meta={"redirect_urls": ["http://127.0.0.1:1/robots.txt"]}),
        Request(URL + "?PHPSESSID=1"),
        Request("http://me:secret@127.0.0.1:1/"),
        Request("data:,text"),
    ],
)
def test_any_other_request_goes_by_http(request_):
    assert plain_url(request_, Settings()) is None


@pytest.mark.parametrize(
    ("settings", "url"),
    [
        ({"DOWNLOAD_HANDLERS": {"http": "some_browser.Handler"}}, None),
        ({"DOWNLOAD_HANDLERS": {"http": None}}, None),
        ({"DOWNLOAD_BIND_ADDRESS": "127.0.0.2"}, None),
        ({"DOWNLOAD_HANDLERS": {"http": "scrapy.core.downloader.handlers.http2.H2DownloadHandler"}}, URL),
    ],
)
def test_a_project_that_routes_its_requests_keeps_its_route(settings, url):
    assert plain_url(Request(URL), Settings(settings)) == url


@pytest.mark.parametrize(
    ("vary", "cookies", "is_used"),
    [
        ("Accept-Encoding, Origin", True, True),
        ("Origin,ACCEPT-LANGUAGE", True, False),
        ("User-Agent", True, False),
        ("Accept", True, False),
        ("*", True, False),
        ("Cookie", True, False),
        ("Cookie", False, True),
    ],
)
def test_a_copy_is_not_used_where_the_site_may_give_the_spider_another(vary, cookies, is_used):
    request = Request(URL, headers={"Accept-Language": "en", "Accept-Encoding": "gzip"})
    record = Record(URL, 200, headers=(("vary", "DNT"), ("vary", vary)), body=b"Hola")
    assert bool(as_response(record, request, Settings({"COOKIES_ENABLED": cookies}))) is is_used


def test_the_robot_is_named_as_for_robots_txt():
    assert robot_name(Settings()) == robot_name(Settings({"USER_AGENT": None})) == "Scrapy"
    assert robot_name(Settings({"USER_AGENT": "mine/1", "ROBOTSTXT_USER_AGENT": "ours"})) == "ours"
