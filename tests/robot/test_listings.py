"""A news feed or a sitemap as the start URL."""

import gzip

import pytest

from eros.core.limits import MIB
from eros.policy.scope import is_near
from tests.support.robot import eros, parsing_in_process  # noqa: F401
from tests.support.web import Reply, links, moved, page

FORMS = {
    "rss": '<!DOCTYPE rss SYSTEM "x"><rss><channel><item><link>{}</link></item></channel></rss>',
    "atom": '<feed><entry><link href="{}"/></entry></feed>',
    "rdf": "<rdf:RDF><item><link>{}</link></item></rdf:RDF>",
    "sitemap": "<urlset><url><loc>{}</loc></url></urlset>",
    "index": "<sitemapindex><sitemap><loc>{}</loc></sitemap></sitemapindex>",
    "json": '{{"items": [{{"id": 1}}, {{"url": "{}"}}], "version": "https://jsonfeed.org/version/1.1"}}',
    "text": "\ufeff# Pages\r\n{}\r\n",
}


def listing(form, url, kind="application/xml", packed=False, padding=0):
    body = (FORMS[form].format(url) + " " * padding).encode()
    return Reply(gzip.compress(body) if packed else body, headers={"Content-Type": kind})


@pytest.mark.parametrize(
    ("form", "name", "kind", "packed"),
    [
        ("rss", "", "text/html", False),
        ("atom", "a", "text/atom+xml", False),
        ("rdf", "a.rdf", "chemical/x-mdl-rdfile", False),
        ("sitemap", "a.gz", "application/x-gzip", True),
        ("json", "feed.json", "application/json", False),
        ("text", "a.txt", "text/plain", False),
        ("text", "sitemap.txt.gz", "application/octet-stream", True),
    ],
)
async def test_its_entries_are_collected_in_any_folder_but_lead_no_further(
    site, crawl, form, name, kind, packed
):
    web = site({"/old": moved("/2024/frost/"), "/2024/frost/": page("Frost", links("/2024/frost/more", "/"))})
    web.routes |= {"/l/news": moved(f"/l/{name}"), f"/l/{name}": listing(form, web.url("/old"), kind, packed)}
    assert (await crawl(web.url("/l/news"))).titles == ["Frost"]
    assert web.paths[-1] == "/2024/frost/"


async def test_an_index_leads_on_whatever_the_rules_for_pages_but_not_past_the_depth(site, crawl):
    web = site({"/docs/a": page("A")})
    web.routes["/l/index"] = listing("index", web.url("/parts/nested.gz"))
    web.routes["/parts/nested.gz"] = listing("index", web.url("/parts/1"), packed=True)
    web.routes["/parts/1"] = listing("text", web.url("/docs/a"), "text/plain")
    await crawl(web.url("/l/index"), "--depth", 0)
    assert web.paths == ["/robots.txt", "/l/index"]
    assert (await crawl("--depth", 1, "--include", "/docs/*")).titles == ["A"]


@pytest.mark.parametrize("form", ["rss", "index"])
async def test_a_stranger_is_asked_only_if_the_scope_covers_it(site, crawl, form):
    other = site({"/a": page("A")}, "127.0.0.2")
    web = site({"/l/": listing(form, other.url("/a"))})
    await crawl(web.url("/l/"))
    assert not other.hits
    assert (await crawl(web.url("/l/"), "--scope", "web")).titles == ["A"]


def test_sites_of_one_domain_are_near_unless_they_name_ports():
    assert is_near("https://feeds.example.org/", "http://www.example.org/")
    assert not is_near("https://ana.github.io/", "https://bo.github.io/")
    assert not is_near("http://localhost:1/", "http://localhost:2/")


async def test_it_has_the_size_limit_of_a_sitemap_and_other_documents_do_not(site, crawl):
    web = site({"/a": page("A"), "/l/notes.txt": Reply("x " * MIB, headers={"Content-Type": "text/plain"})})
    web.routes["/l/big"] = listing("sitemap", web.url("/a"), padding=2 * MIB)
    done = await crawl(web.url("/l/big"), web.url("/l/notes.txt"), "--max-size", 1)
    assert done.titles == ["A"]
    assert done.records[web.url("/l/notes.txt")].skipped == "too large: over 1 MiB"


def test_one_that_gives_no_page_says_why_and_fails(site, state):
    web = site({"/l/": listing("rss", "http://127.0.0.2:1/")})
    done = eros("crawl", web.url("/l/"), "--state", state, "--delay", 0, status=1)
    assert "lists only pages of other sites" in done.stderr


def test_get_succeeds_with_the_list_itself(site):
    web = site({"/l/": listing("rss", "http://127.0.0.2:1/")})
    assert eros("get", web.url("/l/")).json[0]["links"] == ["http://127.0.0.2:1/"]
