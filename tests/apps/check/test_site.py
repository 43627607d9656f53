import pytest
from msgspec.structs import replace

from eros.apps.check.targets import CheckTarget
from eros.core.errors import ErosError
from eros.protocol.discovery import Offer
from eros.store.location import Location
from eros.store.reader import reading
from tests.support.parts import free_port
from tests.support.postgres import location
from tests.support.robot import crawl, eros
from tests.support.web import Reply, links, moved, page, text

__all__ = ["location"]

NOINDEX = '<meta name="robots" content="noindex">'


def verdicts(findings, site):
    return {url.removeprefix(site.origin): finding.verdict for url, finding in findings.items()}


def without_lines(findings):
    return {
        url: replace(finding, sources=[replace(source, line=None) for source in finding.sources])
        for url, finding in findings.items()
    }


async def test_the_last_fragment_on_the_way_is_the_one_that_counts(check, site, other):
    site.routes |= {
        "/": links("a#old", "b#old", "c#here", "c#old", "d#here", "e#old", "f", other.url("/in")),
        "/a": moved("/c#here"),
        "/b": moved("/a#other"),
        "/c": moved("/leaf"),
        "/d": moved("/leaf#lost"),
        "/e": moved("/leaf#"),
        "/f": moved("/leaf#lost"),
        "/leaf": page("Leaf", '<p id="here">'),
    }
    other.routes |= {"/in": moved("/#_=_"), "/": page("Other")}
    found = await check(site.url())
    broken = {url for url, verdict in verdicts(found, site).items() if verdict == "broken"}
    assert broken == {"/c#old", "/d#here", "/f"}
    assert "#lost" in found[site.url("/d#here")].reason


async def test_the_head_and_what_is_no_url_are_checked_with_their_lines(check, site):
    site.routes["/"] = """<title>Home</title><meta property="og:image" content="/card.png">
        <link rel="canonical" href="/canonical">
        <link rel="alternate" hreflang="de" href="/de/">
        <a href="http://[bad">Bad</a> <a href="slack://open">App</a> <a href="http//x">Near</a>
        <img src="file:///a.png">
        <a href="http://[bad">Bad</a>"""
    found = await check(site.url())
    lines = {url.removeprefix(site.origin): [at.line for at in each.sources] for url, each in found.items()}
    assert lines == {
        "/card.png": [1],
        "/canonical": [2],
        "/de/": [3],
        "http://[bad": [4, 6],
        "http//x": [4],
        "file:///a.png": [5],
    }
    assert {finding.verdict for finding in found.values()} == {"broken"}
    assert site.paths.count("/") == 1


async def test_a_target_is_reported_once_with_every_page_and_text(check, site):
    site.routes |= {
        "/": page("Home", '<a href="a">A</a> <a href="gone#1">First</a> <a href="gone#2">Second</a>'),
        "/a": page("A", '<img src="gone">'),
    }
    ((url, finding),) = (await check(site.url())).items()
    assert (url, finding.verdict, finding.status) == (site.url("/gone"), "broken", 404)
    assert [(source.url, source.text, source.kind) for source in finding.sources] == [
        (site.url(), "First", "link"),
        (site.url(), "Second", "link"),
        (site.url("/a"), "", "asset"),
    ]


async def test_anchors_are_looked_up_as_a_browser_does(check, site, other):
    leaf = page("Leaf", '<p id="año"><a name="a%20b"></a><p id="user-content-intro">')
    sound = "", "TOP", "año", "a%C3%B1o", "a%20b", ":~:text=x", "año:~:text=x", "!/x", "/x", "intro"
    places = "leaf", "copy", "hidden", "old", other.url("/leaf")
    site.routes |= {
        "/": page(
            "Home", links("#own", "a.txt#1", *(f"{to}#{id}" for to in places for id in (*sound, "AÑO")))
        ),
        "/leaf": leaf,
        "/copy": leaf,
        "/hidden": leaf.replace("</head>", NOINDEX),
        "/old": moved("/leaf"),
        "/a.txt": text("Words"),
    }
    other.routes["/leaf"] = leaf
    missing = {f"{'' if '/' in to else '/'}{to}#A%C3%91O": "broken" for to in places}
    assert verdicts(await check(site.url()), site) == missing | {"/#own": "broken", "/old": "moved"}


async def test_a_page_in_place_of_an_image_is_broken_as_is_an_apology(check, site):
    site.routes |= {
        "/": page("Home", links("lost") + '<img src="a.png"><object data="a.html"></object>'),
        "/a.html": page("A"),
        "*": "<title>Page not found</title><h1>Sorry, that page does not exist</h1>",
        "/a.png": page("Front"),
    }
    assert verdicts(await check(site.url()), site) == {"/a.png": "broken", "/lost": "broken"}


async def test_what_the_sites_own_stylesheets_load_is_checked(check, site, other):
    def css(rules):
        return Reply(rules, 200, {"Content-Type": "text/css"})

    sheets = "/s/a.css", "/loop/a.css", other.url("/a.css")
    site.routes |= {
        "/d/": page("Home", head="".join(f'<link rel="stylesheet" href="{url}">' for url in sheets)),
        "/s/a.css": css('@import "b.css"; p { fill: url(#a); background: url("data:,") }'),
        "/s/b.css": css("p { background: url(lost.png) }"),
        "*": lambda hit: css('@import "loop/a.css";') if hit.path.startswith("/loop/") else None,
    }
    other.routes["/a.css"] = css("p { background: url(never.png) }")
    ((url, finding),) = (await check(site.url("/d/"))).items()
    assert (url, [source.url for source in finding.sources]) == (
        site.url("/s/lost.png"),
        [site.url("/s/b.css")],
    )
    assert (other.paths, len(site.paths) < 20) == (["/robots.txt", "/a.css"], True)


async def test_links_of_duplicates_and_noindex_pages_count(check, site):
    same = page("Same", links("x"))
    site.routes |= {
        "/": links("a/", "bb/", "c"),
        "/a/": same,
        "/bb/": same,
        "/c": page("C", links("y"), NOINDEX),
    }
    assert verdicts(await check(site.url()), site) == dict.fromkeys(["/a/x", "/bb/x", "/y"], "broken")


async def test_what_a_crawl_would_pass_over_is_asked_for_once_and_not_followed(check, site, other):
    nofollow = '<a rel="nofollow" href="shy">x</a> <a rel="nofollow" href="lost">x</a>'
    targets = "big.zip", "lost.zip", "/up", other.url("/"), other.url("/?utm_source=x")
    site.routes |= {
        "/d/": page("Home", links(*targets, "b") + nofollow + '<script src="/lost.js"></script>'),
        "/d/b": page("B", links(*targets) + nofollow),
        "/d/big.zip": Reply(b"PK" * 999, 200, {"Content-Type": "application/zip"}),
        "/d/shy": page("Shy", links("never")),
        "/up": page("Up", links("never") + '<img src="never.png">'),
    }
    other.routes |= {"/": page("Other", links("never")), "/robots.txt": text("Sitemap: /never.xml")}
    found = await check(site.url("/d/"), max_size=1000 * 2)
    assert verdicts(found, site) == dict.fromkeys(["/d/lost", "/d/lost.zip", "/lost.js"], "broken")
    assert other.paths == ["/robots.txt", "/"]
    assert len(site.paths) == len(set(site.paths)) == 9


async def test_a_page_that_was_only_probed_is_read_once_a_link_allows_it(check, site):
    chain = {f"/{n}": page(n, links(n + 1)) for n in range(5)}
    site.routes |= chain | {
        "/": '<a rel="nofollow" href="5">x</a>' + links(0),
        "/5": page("Last", links("gone")),
    }
    assert verdicts(await check(site.url()), site) == {"/gone": "broken"}


async def test_a_refusal_is_unchecked_and_a_failure_is_broken(check, site, other, looked_up):
    other.routes |= {f"/{status}": Reply("", status) for status in (401, 403, 999, 400, 410, 500)}
    other.routes["/challenge"] = Reply("", 503, {"cf-mitigated": "challenge"})
    dead = [f"http://127.0.0.3:{free_port()}/", "http://dead.example/"]
    site.routes["/"] = links(*map(other.url, [*other.routes, "/private"]), *dead)
    other.routes["/robots.txt"] = text("User-agent: *\nDisallow: /private")
    assert verdicts(await check(site.url()), other) == {
        **dict.fromkeys(["/401", "/403", "/999", "/challenge", "/private"], "unchecked"),
        **dict.fromkeys(["/400", "/410", "/500", *dead], "broken"),
    }
    assert (other.paths.count("/500"), "/private" in other.paths) == (2, False)


@pytest.mark.parametrize(
    ("path", "answer", "requests"),
    [
        ("*", Reply("", 429, {"Retry-After": "3600"}), 2),
        ("*", Reply("", 429), 5),
        ("/robots.txt", Reply("", 429), 2),
        ("/robots.txt", Reply("", 503), 2),
    ],
)
async def test_a_busy_site_is_unchecked_and_not_waited_for(check, site, other, path, answer, requests):
    other.routes[path] = answer
    site.routes["/"] = links(*map(other.url, ["/a", "/b", "/c"]))
    assert verdicts(await check(site.url()), other) == dict.fromkeys(["/a", "/b", "/c"], "unchecked")
    assert len(other.paths) <= requests


async def test_redirects_are_reported_as_chains(check, site, other):
    site.routes |= {f"/far{n}": moved(f"/far{n + 1}") for n in range(30)} | {
        "/": links("a", "loop", "astray", "far0", other.url("/door")),
        "/a": moved("/b", 302),
        "/b": moved(other.url("/end")),
        "/loop": moved("/back"),
        "/back": moved("/loop"),
        "/astray": moved("/gone"),
    }
    other.routes |= {
        "/end": page("End"),
        "/door": lambda hit: page("In") if hit.headers["Cookie"] else moved("/stamp", 302),
        "/stamp": Reply("", 302, {"Location": "/door", "Set-Cookie": "seen=1"}),
    }
    found = await check(site.url())
    assert verdicts(found, site) == {"/a": "moved", "/loop": "broken", "/astray": "broken", "/far0": "broken"}
    chain = [(redirect.status, redirect.to) for redirect in found[site.url("/a")].redirects]
    assert chain == [(302, site.url("/b")), (301, other.url("/end"))]
    assert "circle" in found[site.url("/loop")].reason


async def test_what_is_ignored_is_never_asked_for(check, site, other):
    body = links("old/a", "via", "#L1", other.url("/x"), "gone") + '<img src="old/i.png">'
    site.routes |= {"/": body, "/via": moved("/old/b"), "/robots.txt": text("Sitemap: /old/map.xml")}
    found = await check(CheckTarget(url=site.url(), ignore=("old/*", "*#L*", "*127.0.0.2*", "*.txt")))
    assert verdicts(found, site) == {"/gone": "broken", "/via": "moved"}
    assert (sorted(site.paths), other.paths) == (["/", "/gone", "/robots.txt", "/via"], [])


async def test_offline_sends_nothing_elsewhere(check, site, other, looked_up):
    site.routes |= {
        "/robots.txt": text(f"Sitemap: {other.url('/map.xml')}\nEros: udp://eros.example"),
        "/": links(other.url("/a"), "http://a.example/", "away", "gone")
        + '<img src="http://b.example/i.png">',
        "/away": moved(other.url("/b")),
    }
    found = await check(CheckTarget(url=site.url(), offline=True))
    assert verdicts(found, site) == {"/gone": "broken", "/away": "moved"}
    assert (other.paths, looked_up) == ([], [])


async def test_a_second_check_refreshes_and_keeps_to_its_own_options(check, site, other, location):
    site.routes |= {"/": page("Home", links("a", "b", other.url("/x"), other.url("/y"))), "/b": page("B")}
    other.routes["/x"] = page("X")
    assert [*await check(CheckTarget(url=site.url(), offline=True), location)] == [site.url("/a")]
    assert [*await check(site.url(), location)] == [site.url("/a"), other.url("/y")]
    with reading(location) as reader:
        assert [record.title for record in reader.pages()] == ["Home", "B"]
    site.routes |= {"/a": page("A"), "/b": Reply("", 500)}
    other.routes.clear()
    other.hits.clear()
    found = await check(CheckTarget(url=site.url(), ignore=("y",)), location)
    assert ([*found], other.paths) == ([site.url("/b"), other.url("/x")], ["/robots.txt", "/x"])


async def test_both_doors_give_the_same_report(check, daemons, other, tmp_path):
    body = links("a.html#x", "a.html#y", "gone.html", "d", "f.zip", "g.zip", other.url("/gone"))
    files = {
        "index.html": page("Home", body + '<img src="lost.png"><a rel="nofollow" href="shy.html#z">x</a>'),
        "a.html": page("A", '<p id="x">' + links("lost.html"), NOINDEX),
        "shy.html": page("Shy", links("never.html")),
        "d/index.html": page(
            "D", links("../a.html#z", "htp://x"), '<meta property="og:image" content="i.png">'
        ),
        "f.zip": "PK",
    }
    for name, content in files.items():
        (tmp_path / "root" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "root" / name).write_text(content)
    nginx = daemons.nginx(tmp_path / "root")
    by_http = await check(nginx.url)
    assert len(by_http) == 11
    for source in ("--root", tmp_path / "root"), ("--origin", nginx.url, "--delay-factor", 0):
        kept, offer = Location(tmp_path / source[0]), Offer.parse(daemons.server(nginx.url, *source).url)
        assert await check(nginx.url, kept, eros=offer) == without_lines(by_http)
        with reading(kept) as reader:
            assert reader.get(nginx.url).via == "eros"


async def test_what_only_an_ignored_page_leads_to_is_not_checked_by_eros_either(check, daemons, site):
    site.routes |= {
        "/": page("Home", links("old", "gone")),
        "/old": page("Old", links("behind")),
        "/behind": page("Behind", links("lost")),
    }
    server = daemons.server(site.url(), "--origin", site.url(), "--delay-factor", 0)
    found = await check(CheckTarget(url=site.url(), ignore=("old",)), eros=Offer.parse(server.url))
    assert verdicts(found, site) == {"/gone": "broken"}


async def test_a_site_that_cannot_be_read_is_an_error_and_no_clean_report(check, site, other):
    site.routes |= {"/away": moved(other.url()), "/i": Reply(b"GIF", 200, {"Content-Type": "image/gif"})}
    for path, complaint in {"/": "HTTP 404", "/away": "redirects to another site", "/i": "no page"}.items():
        with pytest.raises(ErosError, match=complaint):
            await check(site.url(path))


async def test_without_a_target_the_stored_crawl_is_judged(reactor, site, other, tmp_path):
    site.routes["/"] = page("Home", links("gone", other.url()))
    await crawl(reactor, tmp_path, site.url())
    site.hits.clear()
    done = eros("check", "--state", tmp_path, "--json", status=1)
    assert ([row["url"] for row in done.json], site.paths, other.paths) == ([site.url("/gone")], [], [])
    assert "1 link left alone. Anchors and images need" in done.stderr


async def test_a_redirect_to_what_is_no_url_is_broken_unless_it_is_for_an_app(check, site):
    site.routes |= {"/a": moved("http://[bad"), "/b": moved("htp://x/"), "/c": moved("slack://open")}
    site.routes["/"] = page("Home", links("a", "b", "c"))
    assert [each.verdict for each in (await check(site.url())).values()] == ["broken", "broken", "unchecked"]
