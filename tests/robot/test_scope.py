"""Which pages a crawl takes."""

import gzip

import pytest

from tests.support.web import Reply, links, moved, page, text


async def test_a_prefix_stops_at_the_start_folder(site, crawl):
    web = site(
        {
            "/docs/intro.html": page("Intro", links("deep/a.html", "/docs-old/", "../blog.html")),
            "/docs/deep/a.html": page("A"),
        }
    )
    done = await crawl(web.url("/docs/intro.html"))
    assert done.titles == ["A", "Intro"]
    assert done.records[web.url("/docs-old/")].skipped == "out of scope"
    assert "/blog.html" not in web.paths


@pytest.mark.parametrize(
    ("typed", "moves_to", "titles"),
    [
        ("/docs", "/docs/", ["Docs", "Inner"]),
        ("/", "/docs/", ["Docs", "Inner", "Outer"]),
        ("/old/", "/docs/", ["Docs", "Inner"]),
    ],
)
async def test_the_scope_follows_a_start_that_redirects(site, crawl, typed, moves_to, titles):
    routes = {
        "/docs/": page("Docs", links("inner", "/outer")),
        "/docs/inner": page("Inner"),
        "/outer": page("Outer"),
    }
    web = site(routes | {typed: moved(moves_to)})
    assert (await crawl(web.url(typed))).titles == titles


async def test_a_start_does_not_take_its_scope_to_another_domain(site, crawl):
    other = site({}, "127.0.0.2")
    done = await crawl(site({"/": moved(other.url())}).url())
    assert not done.pages
    assert not other.hits


async def test_each_start_keeps_its_scope_and_a_link_may_lead_into_anothers(site, crawl):
    second = site({"/b/": page("B"), "/b/unlinked": page("Unlinked"), "/c": page("C")}, "127.0.0.2")
    first = site({"/a/": page("A", links(second.url("/b/unlinked"), second.url("/c")))})
    assert (await crawl(first.url("/a/"), second.url("/b/"))).titles == ["A", "B", "Unlinked"]


async def test_a_wider_scope_takes_up_the_links_that_were_left(site, crawl):
    far = site({"/": page("Far", links("/more")), "/more": page("More")}, "127.0.0.2")
    near = site({"/d/": page("D", links("x")), "/d/x": page("X", links("/up", far.url())), "/up": page("Up")})
    assert (await crawl(near.url("/d/"))).titles == ["D", "X"]
    assert (await crawl(near.url("/d/"), "--scope", "domain")).titles == ["D", "Up", "X"]
    assert (await crawl(near.url("/d/"), "--scope", "web")).titles == ["D", "Far", "More", "Up", "X"]
    assert near.paths.count("/d/x") == 1


async def test_depth_is_the_fewest_clicks_whatever_the_order(site, crawl):
    web = site(
        {
            "/": page("Home", links("/a", "/shortcut")),
            "/a": page("A", links("/b")),
            "/b": page("B", links("/c")),
            "/c": page("C", links("/d")),
            "/shortcut": page("Shortcut", links("/c")),
            "/d": page("D", links("/e")),
        }
    )
    done = await crawl(web.url(), "--depth", 3, "--strategy", "depth", "--max-pages", 99)
    assert web.paths.index("/c") < web.paths.index("/shortcut")
    assert done.titles == ["A", "B", "C", "D", "Home", "Shortcut"]
    assert done.records[web.url("/e")].skipped == "deeper than --depth 3"


async def test_max_pages_bounds_the_crawl_across_sites_and_runs(site, crawl):
    sites = [
        site({f"/{n}": page(f"{host} {n}") for n in range(9)}, host) for host in ("127.0.0.1", "127.0.0.2")
    ]
    starts = [web.url() for web in sites]
    assert (await crawl(*starts, "--max-pages", 5)).tally == {"new": 5}
    assert (await crawl("--max-pages", 5, "--refresh")).tally == {"unchanged": 5}
    assert (await crawl("--max-pages", 7)).tally == {"new": 2}
    assert (await crawl()).tally == {"new": 13}


async def test_rules_say_why_and_belong_to_the_run(site, crawl):
    web = site({path: page(path) for path in ("/a/keep", "/a/drop", "/b", "/a/list?page=2", "/a/photo.JPG")})
    done = await crawl(web.url(), "--include", "/a/*", "--exclude", "*/drop", "--skip-dynamic")
    assert {url.removeprefix(web.origin): record.skipped for url, record in done.records.items()} == {
        "/": None,
        "/a/keep": None,
        "/a/drop": "matches --exclude */drop",
        "/b": "matches no --include",
        "/a/list?page=2": "has a query, and --skip-dynamic is on",
        "/a/photo.JPG": "skipped by its extension, .jpg",
    }
    assert (await crawl("--skip-extensions", "none")).tally == {"new": 4}


async def test_a_nofollow_link_is_followed_once_another_page_gives_it_plainly(site, crawl):
    barred = '<a rel="nofollow" href="/x">x</a> <a rel="nofollow" href="/y">y</a>'
    web = site({"/": page("Home", barred + links("/a")), "/a": page("A", links("/x")), "/x": page("X")})
    done = await crawl(web.url())
    assert done.titles == ["A", "Home", "X"]
    assert done.records[web.url("/y")].skipped == "linked only with nofollow"


async def test_sitemaps_lead_to_unlinked_pages_in_scope(site, crawl):
    web = site({"/d/": page("D"), "/d/hidden": page("Hidden"), "/outside": page("Outside")})
    entries = "".join(f"<url><loc>{web.url(path)}</loc></url>" for path in ("/d/hidden", "/outside"))
    web.routes |= {
        "/robots.txt": text("Sitemap: /maps.xml\nSitemap: http://elsewhere.invalid/sitemap.xml"),
        "/maps.xml": text(
            f"<sitemapindex><sitemap><loc>{web.url('/1.xml.gz')}</loc></sitemap></sitemapindex>"
        ),
        "/1.xml.gz": Reply(gzip.compress(f"<urlset>{entries}</urlset>".encode())),
    }
    done = await crawl(web.url("/d/"))
    assert done.titles == ["D", "Hidden"]
    assert all(url.startswith(web.origin) for url in done.records)


async def test_one_page_is_fetched_once_however_it_is_spelt(site, crawl):
    spellings = "/~a", "/%7Ea", "/x/../~a#top", "/~a?utm_source=x", "/~a;jsessionid=1F"
    web = site({"/": page("Home", links(*spellings)), "/~a": page("A")})
    assert (await crawl(web.url())).titles == ["A", "Home"]
    assert web.paths == ["/robots.txt", "/", "/~a"]


async def test_a_url_past_the_limit_is_skipped_with_its_reason(site, crawl):
    web = site({"/": page("Home", links("/" + "x" * 9000, "/a")), "/a": page("A")})
    done = await crawl(web.url())
    assert done.titles == ["A", "Home"]
    assert "8192 characters" in done.records[web.url("/" + "x" * 9000)].skipped


async def test_a_start_folder_that_loses_its_slash_keeps_its_scope(site, crawl):
    web = site({"/docs/": moved("/docs", 308), "/docs": page("Docs", links("/docs/a", "/blog"))})
    web.routes |= {"/docs/a": page("A"), "/blog": page("Blog")}
    assert (await crawl(web.url("/docs/"))).titles == ["A", "Docs"]


async def test_a_web_page_that_is_named_as_a_sitemap_is_still_a_page(site, crawl):
    web = site(
        {"/d/": page("D", links("map.html")), "/d/map.html": page("Map", links("a")), "/d/a": page("A")}
    )
    web.routes |= {"/robots.txt": text("Sitemap: /d/map.html\nSitemap: /gone.xml"), "/gone.xml": moved("/")}
    done = await crawl(web.url("/d/"))
    assert done.titles == ["A", "D", "Map"]
    assert done.records[web.url()].skipped == "out of scope"


async def test_a_start_url_may_be_an_index_of_packed_sitemaps(site, crawl):
    web = site({"/index.xml": text("<sitemapindex><sitemap><loc>/1.xml.gz</loc></sitemap></sitemapindex>")})
    packed = gzip.compress(b"<urlset><url><loc>/a</loc></url></urlset>")
    web.routes |= {"/1.xml.gz": Reply(packed, headers={"Content-Type": "application/gzip"}), "/a": page("A")}
    assert (await crawl(web.url("/index.xml"))).titles == ["A"]


@pytest.mark.parametrize("rule", [("--depth", 0), ("--exclude", "http://127.0.0.2*")])
async def test_a_site_whose_every_url_is_ruled_out_hears_nothing_until_the_rule_goes(site, crawl, rule):
    other = site({}, "127.0.0.2")
    web = site({"/": page("Near", links(other.url()))})
    await crawl(web.url(), "--scope", "web", *rule)
    assert not other.hits
    assert (await crawl()).titles == ["Home", "Near"]
