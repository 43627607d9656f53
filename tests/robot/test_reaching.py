"""TLS, IPv6, proxies, deadlines and documents, from the command's options to the record."""

import socket

import pytest

from eros.policy.politeness import Politeness
from tests.summary.test_documents import FILES, TEXT
from tests.support.parts import missing
from tests.support.tls import Authority
from tests.support.web import Reply, in_turn, links, page


async def test_a_private_authority_is_refused_until_it_is_named(site, crawl, tmp_path):
    authority = Authority(tmp_path)
    web = site({"/a": page("A")}, tls=authority.context("127.0.0.1"))
    assert "certificate" in (await crawl(web.url())).records[web.url()].skipped
    assert not web.hits
    assert (await crawl("--ca-file", authority.file)).titles == ["A", "Home"]


async def test_a_site_may_have_only_an_ipv6_address(site, crawl):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        missing("IPv6 on loopback")
    assert (await crawl(site({"/a": page("A")}, "::1").url())).titles == ["A", "Home"]


async def test_a_crawl_goes_through_the_proxy_that_the_environment_names(site, crawl, monkeypatch):
    proxy = site({"http://site.invalid/": page("Home", links("/a")), "http://site.invalid/a": page("A")})
    monkeypatch.setenv("http_proxy", proxy.origin)
    monkeypatch.setenv("no_proxy", "localhost")
    assert (await crawl("site.invalid")).titles == ["A", "Home"]
    assert proxy.paths[0] == "http://site.invalid/robots.txt"


async def test_a_reply_that_stalls_is_given_up_and_asked_for_again(site, crawl, monkeypatch):
    monkeypatch.setattr(Politeness, "backoff", lambda self, attempt, asked=None: 0.0)
    web = site({"/a": None})
    web.routes["/a"] = in_turn(web.stall(b"HTTP/1.1 200 OK\r\n\r\n<title>Half"), page("A"))
    assert (await crawl(web.url(), "--timeout", 0.5)).titles == ["A", "Home"]


@pytest.mark.parametrize("kind", FILES)
async def test_a_document_is_read_under_a_generic_label(site, crawl, kind):
    web = site({"/download": Reply(FILES[kind](), headers={"Content-Type": "application/octet-stream"})})
    record = (await crawl(web.url("/download"))).pages[web.url("/download")]
    assert (record.content_type, TEXT in record.text) == (kind, True)
