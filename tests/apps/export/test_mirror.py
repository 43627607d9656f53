import re
from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import sync_playwright

from tests.support.parts import program
from tests.support.robot import crawl
from tests.support.web import Reply, Site, links, moved, page, text

WHOLE = "--type", "T", "--assets"
PICTURE = Reply(
    '<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7"/>', 200, {"Content-Type": "image/svg+xml"}
)


def css(rules):
    return Reply(rules, 200, {"Content-Type": "text/css"})


async def test_assets_are_fetched_from_any_folder_but_no_other_domain(reactor, tmp_path):
    with Site() as site, Site(host="127.0.0.2") as other:
        images = (
            "/s/a.svg",
            "both.svg",
            "plain",
            "/s/banned.svg",
            "/s/excluded.svg",
            "/s/old.svg",
            other.url("/x.svg"),
        )
        body = links("both.svg", "plain", "only.svg") + "".join(f'<img src="{url}">' for url in images)
        site.routes.update(
            {
                "/robots.txt": text("User-agent: *\nDisallow: /s/banned"),
                "/d/": page("Home", body, '<link rel="stylesheet" href="/s/a.css">'),
                "/s/a.css": css('@import "b.css";'),
                "/s/b.css": css("p { background: url(c.svg) }"),
                "/s/old.svg": moved("/s/new.svg"),
                "*": PICTURE,
            }
        )
        found = await crawl(reactor, tmp_path, site.url("/d/"), *WHOLE, "--exclude", "*excluded*")
    kept = {url.removeprefix(site.origin) for url, record in found.records.items() if record.body}
    assert kept == {
        "/d/",
        "/d/both.svg",
        "/d/plain",
        "/s/a.css",
        "/s/b.css",
        "/s/a.svg",
        "/s/c.svg",
        "/s/new.svg",
    }
    assert (len(site.paths), other.paths) == (len(kept) + 2, [])


async def test_assets_do_not_lead_on_for_ever_but_an_embedded_page_is_read(bench):
    routes = {
        "/": page("Home", '<img src="i/a.png"><link rel="stylesheet" href="a.css"><embed src="e.html">'),
        "/e.html": page("Embedded", links("/next")),
        "/next": page("Next"),
        "*": lambda hit: css('@import "s/a.css";') if hit.path.endswith("css") else '<img src="i/a.png">',
    }
    assert "Next" in [page.title for page in (await bench.crawl(routes, *WHOLE)).pages.values()]
    assert "/i/i/a.png" not in bench.site.paths
    assert len(bench.site.paths) < 20


async def test_both_doors_give_the_same_mirror(bench, daemons, tmp_path):
    (root := tmp_path / "root").mkdir()
    (root / "index.html").write_text(
        page("Home", links("a.html", "i.png"), '<link rel=stylesheet href="s.css">')
    )
    (root / "a.html").write_text(page("A", '<img src="i.png">'))
    (root / "s.css").write_text("p { background: url(j.png) }")
    for name in "i.png", "j.png":
        (root / name).write_bytes(b"\x89PNG" + name.encode())
    nginx, mirrors = daemons.nginx(root), []
    for door in ["--no-eros"], ["--eros", daemons.server(nginx.url, "--root", root).url]:
        bench.location = type(bench.location)(tmp_path / door[0])
        found = await crawl(bench.reactor, bench.location.state, nginx.url, *WHOLE, *door)
        mirrors.append(bench.files("mirror"))
    assert found.pages[nginx.url].via == "eros"
    assert mirrors[0] == mirrors[1]
    assert len(mirrors[0]) == 6


async def test_a_link_leads_to_its_file_or_else_to_the_web(bench):
    written = "../a#x", "/old", "/d/#top", "/lost", "mailto:a@example.org"
    routes = {"/": moved("/d/"), "/d/": page("D", links(*written)), "/a": page("A"), "/old": moved("/a")}
    await bench.crawl(routes, *WHOLE)
    found = re.findall(r'href="(.*?)"', bench.files("mirror")["d/_index.html"].decode())
    assert found == ["../a~.html#x", "../a~.html", "#top", bench.site.url("/lost"), "mailto:a@example.org"]


async def test_late_sources_backgrounds_and_image_sets_lead_to_their_files(bench):
    body = """<picture><source data-srcset="/1.svg 2x"><img src=data:, data-original=/2.svg></picture>
        <img src=/3.svg data-lazy=true><video data-poster=/4.svg></video>
        <table><tr><td background=/5.svg></table><iframe data-src=/f.html></iframe>
        <p style='background: image-set("/6.svg" 1x, url(/7.svg) 2x); mask: url(#m)'>"""
    head = (
        '<style>p { background: -webkit-image-set("/8.svg" 1x) }</style><link rel=stylesheet href=/s/a.css>'
    )
    sheet = css('p { background: image-set("/9.svg" type("image/svg+xml")), url("http://127.0.0.2/(a)") }')
    await bench.crawl(
        {"/": page("Home", body, head), "/s/a.css": sheet, "/f.html": page("F"), "*": PICTURE}, *WHOLE
    )
    files = bench.files("mirror")
    home = files["_index.html"].decode()
    assert sorted(re.findall(r"[/\d]+\.svg", home)) == [f"{number}.svg" for number in range(1, 9)]
    assert {f"{number}.svg" for number in range(1, 10)} < files.keys()
    assert ("data-" in home, 'src="f.html"' in home, "url(#m)" in home) == (False, True, True)
    assert rb'("../9.svg" type("image/svg+xml")), url("http://127.0.0.2/\28 a\29 ")' in files["s/a.css"]


async def test_late_backgrounds_and_preloaded_sizes_lead_to_their_files(bench):
    body = """<p data-bg=/1.svg style="color: red"><p data-background-image="url('/2.svg')">
        <p data-bg=dark><p data-bg="rgb(0 0 0 / .5)">"""
    head = '<link rel=preload as=image imagesrcset="/3.svg 1x, /4.svg 2x">'
    await bench.crawl({"/": page("Home", body, head), "*": PICTURE}, *WHOLE)
    files = bench.files("mirror")
    home = files.pop("_index.html").decode()
    assert files.keys() == {"index.html", "1.svg", "2.svg", "3.svg", "4.svg"}
    assert re.findall('style="(.*?)"', home) == [
        "color: red;background-image: url(1.svg)",
        "background-image: url(2.svg)",
    ]
    assert ('"3.svg 1x, 4.svg 2x"' in home, home.count("data-")) == (True, 2)


async def test_since_mends_the_links_of_unchanged_pages_and_writes_no_others(bench):
    home, cursor = page("Home", links("moved", "new", "same")), bench.home / "cursor"
    await bench.crawl({"/": home, "/moved": page("Moved"), "/same": page("Same")}, *WHOLE)
    (same,) = bench.export("mirror", "kept", since=cursor).rglob("same*")
    first, earlier = same.stat().st_ino, cursor.read_bytes()
    await bench.crawl({"/moved": moved("/new"), "/new": page("New")})
    assert bench.files("mirror", "kept", since=cursor) == bench.files("mirror")
    assert same.stat().st_ino == first
    cursor.write_bytes(earlier)
    assert bench.files("mirror", since=cursor).keys() == {"index.html", "new~.html"}


async def test_chromium_browses_it_without_a_network(bench):
    head = (
        '<meta charset="iso-8859-1"><base href="/s/"><link rel="stylesheet" href="A.css?v=1" crossorigin'
        ' integrity="sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU=">'
    )
    body = '<img src="i?n=1"><img srcset="i?n=2 1x"><img data-src="i?n=3"><a href="/año?q#end">Next</a>'
    await bench.crawl(
        {
            "/": Reply(page("Café", body, head).encode("latin-1"), 200, {"Content-Type": "text/html"}),
            "/a%C3%B1o?q": page("Second"),
            "/s/A.css?v=1": css("@import url(/b.css);"),
            "/b.css": css('@charset "iso-8859-5"; a::after { content: "я" }'.encode("iso-8859-5")),
            "*": PICTURE,
        },
        *WHOLE,
    )
    front, chromium = bench.export("mirror") / "index.html", program("chromium")

    def browse():
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=chromium)
            tab = browser.new_context(offline=True).new_page()
            tab.goto(front.as_uri())
            tab.wait_for_url("**/_index.html")
            widths = tab.evaluate("[...document.images].map(image => image.naturalWidth)")
            seen = tab.title(), widths, tab.evaluate("getComputedStyle(document.links[0], '::after').content")
            tab.click("a")
            tab.wait_for_url("**/*#end")
            return *seen, tab.title()

    with ThreadPoolExecutor() as thread:  # Playwright and the test's reactor both switch greenlets.
        assert thread.submit(browse).result() == ("Café", [7, 7, 7], '"я"', "Second")
