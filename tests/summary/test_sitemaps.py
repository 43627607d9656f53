import gzip

import pytest

from eros import summary
from eros.core.errors import ErosError
from eros.summary import sitemaps
from tests.summary.samples import SITE, paths, record, response

XML = f"""<?xml version="1.0"?><urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
    <url><loc>{SITE}/a?x=1&amp;y=2</loc></url><url><loc>{SITE}/año</loc></url></urlset>"""
PAGES = ["/a?x=1&y=2", "/a%C3%B1o"]


def pages(body, kind="application/xml"):
    return paths(summary.listed(response(body, kind)).pages)


@pytest.mark.parametrize(
    "body",
    [
        XML,
        XML.encode("utf-16"),
        f"\ufeff\n<b>Warning</b>: headers already sent\n{XML}",
        XML.replace("<url", "<sm:url").replace("<loc", "<sm:loc"),
        XML.removesuffix("</urlset>") + f"<url><loc>{SITE}/cut-sho",
        gzip.compress(XML.encode()),
        gzip.compress(gzip.compress(XML.encode())),
        gzip.compress(XML[:120].encode()) + gzip.compress(XML[120:].encode()) + b"\n<!-- cached -->",
        f"\ufeff{SITE}/a?x=1&y=2 \r\n\r\n# note\r\n  {SITE}/año",
    ],
    ids=range(9),
)
@pytest.mark.parametrize("kind", ["text/html", "application/x-gzip"])
def test_a_sitemap_is_read_however_it_is_served(body, kind):
    assert pages(body, kind) == PAGES


def test_untidy_entries_keep_their_meaning():
    entries = "\n /a?x&copy=1 \n", "<![CDATA[/b?x&amp;y]]>", "http://[", "", "/c</loc><image:loc>/no.png"
    body = "<urlset><!-- <loc>/old</loc> -->" + "".join(f"<url><loc>{entry}</loc></url>" for entry in entries)
    assert pages(body) == ["/a?x&copy=1", "/b?x&amp;y", "/c"]


def test_translations_are_listed_after_the_pages():
    body = """<urlset><url><xhtml:link href='/de?a&amp;b' rel="alternate" hreflang="de"/><loc>/en</loc>
        <xhtml:link rel="alternate" hreflang="en" href="/en"/><xhtml:link media="print" href="/no"/></url>"""
    assert pages(body) == ["/en", "/de?a&b"]


def test_a_sitemap_is_not_held_to_the_link_limit_of_a_page(monkeypatch):
    monkeypatch.setattr("eros.summary.links.LINKS_PER_PAGE", 1)
    assert paths(record(response(XML, "text/xml")).links) == PAGES


def test_an_index_names_sitemaps():
    found = summary.listed(response("<sitemapindex><sitemap><loc>/1.xml</loc></sitemap></sitemapindex>"))
    assert (found.pages, paths(found.sitemaps)) == ((), ["/1.xml"])


def test_an_error_page_lists_nothing():
    assert pages(f"<html><p>Not found. Try\n{SITE}/home\n") == []
    assert summary.listed(response(XML, status=404)) == summary.Listing(is_page=True)


def test_inflation_stops_at_the_limit(monkeypatch):
    monkeypatch.setattr(sitemaps, "SITEMAP_BYTES", 1000)
    with pytest.raises(ErosError, match="larger than"):
        pages(gzip.compress(gzip.compress(b" " * 1_000_000)))


def test_too_many_entries_are_refused(monkeypatch):
    monkeypatch.setattr(sitemaps, "MOST_ENTRIES", 1)
    with pytest.raises(ErosError, match="more than the 1 entries"):
        pages(XML)


def test_damaged_gzip_is_named():
    with pytest.raises(ErosError, match="damaged"):
        pages(b"\x1f\x8b" + b"junk" * 9)


@pytest.mark.parametrize(
    "feed",
    [
        f"""<rss version="2.0"><channel><link>/home</link><item><title>R&D</title><link>/posts/1</link>
        <description><![CDATA[<link href="/no">]]></description></item>
        <item><guid>{SITE}/posts/2</guid></item><item><guid isPermaLink="false">{SITE}/id</guid></item>""",
        """<feed xmlns="http://www.w3.org/2005/Atom" xml:base="/posts/"><link href="/home"/>
        <entry><link rel="edit" href="/no"/><link href="1"/></entry>
        <entry><source><link href="/no"/></source><link href='2' rel='alternate'/></entry></feed>""",
        """<rdf:RDF><item rdf:about="x"><link>/posts/1</link></item><item><link>/posts/2</link></item>""",
    ],
    ids=["rss", "atom", "rdf"],
)
def test_a_feed_gives_its_entries(feed):
    found = record(response(feed, "application/rss+xml"))
    assert paths(found.links) == pages(feed) == ["/posts/1", "/posts/2"]
    assert "feed" in found.skipped


def test_a_sitemap_met_as_a_page_gives_its_links():
    found = record(response(gzip.compress(XML.encode()), "application/gzip", f"{SITE}/map.xml.gz"))
    assert (paths(found.links), found.has_content) == (PAGES, False)


def test_other_xml_is_no_document():
    assert record(response("<config><loc>/a</loc></config>", "text/xml")).skipped.startswith("not a document")
