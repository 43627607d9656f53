"""Fields and structured data through a whole crawl, by both doors."""

import csv
import json
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from eros.core.errors import UsageError
from eros.core.options import SummaryOptions
from eros.core.records import USE_HTTP, Record
from eros.protocol.parcel import ParcelHead, pack, unpack
from eros.protocol.requests import Request
from tests.summary.samples import PAGE, PROSE, SITE, record
from tests.support import robot
from tests.support.publisher import write
from tests.support.robot import eros
from tests.support.simulated import world
from tests.support.web import links, page

__all__ = ["world"]

PRICE = "--field", "price=data:Product.offers.price"


def product(price, body=f"<p>{PROSE}", head=""):
    data = json.dumps({"@type": "Product", "offers": {"price": price}})
    return f'<title>Lamp</title>{head}<script type="application/ld+json">{data}</script>{body}'


def shell(price):
    return product(price, '<div id="root"></div><script src="/app.js"></script>')


@pytest.mark.parametrize(
    "options", [PRICE, ("--parts", "title,data"), (*PRICE, "--field", "title=css:title", "--type", "C")]
)
async def test_values_and_their_changes_are_the_same_by_both_doors(reactor, tmp_path, daemons, options):
    files = {
        "red.html": product("1"),
        "blue.html": product("2", head='<link rel="canonical" href="red.html">'),
        "green.html": product("3", f"<p>{PROSE} Green."),
        "app.html": shell("4"),
    }
    files["index.html"] = page("Home", links(*files), '<script type="application/ld+json">{no</script>')
    (root := tmp_path / "www").mkdir()
    for name, html in files.items():
        (root / name).write_text(html)
    web = daemons.nginx(root)
    server = daemons.server(web.url, "--root", root, "--rescan", 0)

    async def both(*more):
        crawls = {}
        for via, door in {"eros": ("--eros", server.url), "http": ("--no-eros",)}.items():
            crawls[via] = done = await robot.crawl(reactor, tmp_path / via, web.url, *door, *options, *more)
            assert [each.via for each in done.pages.values()] == [via] * 5
        by_eros, by_http = (
            [replace(each, via=None, fetched_at=None, modified=None) for each in done.pages.values()]
            for done in crawls.values()
        )
        assert by_eros == by_http
        found = [each.fields or each.data[0]["offers"] for each in by_eros if each.title == "Lamp"]
        return [each["price"] for each in found], [done.tally.get("changed") for done in crawls.values()]

    assert await both() == (["4", "2", "3", "1"], [None, None])
    (root / "red.html").write_text(product("10"))
    (root / "app.html").write_text(shell("40"))
    assert await both("--refresh") == (["40", "2", "3", "10"], [2, 2])


def test_a_server_that_does_not_know_data_is_asked_for_the_document(world, monkeypatch):
    def as_released(body):
        return Request.decode(body.replace(b"Data-Type", b"Unknown").replace(b",data", b""))

    for module in "listener", "queue":
        monkeypatch.setattr(f"eros.server.udp.{module}.Request", SimpleNamespace(decode=as_released))
    world.serve(SITE, write(world.folder / "www", {"index.html": product("7")}))
    assert world.crawl(SITE, *PRICE) == []
    with world.reading() as reader:
        (got,) = reader.pages()
    assert (got.via, got.fields, got.body, got.data) == ("eros", {"price": "7"}, None, None)


def test_a_server_cannot_send_fields_or_bottomless_data():
    nested = "[" * 100 + "]" * 100
    ours = record(product(json.loads(nested)))
    sent = [ours, replace(ours, fields={"a": "b"}), replace(ours, data=({"a": json.loads(nested)},))]
    head = ParcelHead(site=SITE, options=SummaryOptions(), summarizer=2)
    assert unpack(pack(head, sent, ()), SITE).records == (ours, *[Record(PAGE, verdict=USE_HTTP)] * 2)


def test_fields_are_columns_and_a_new_value_is_exported_as_a_change(site, state, tmp_path):
    shop = site({"/lamp": product("=1"), "/app": shell("2")})
    (config := tmp_path / "eros.toml").write_text(f'delay = 0\nfield = ["{PRICE[1]}", "title=css:title"]')

    def changes():
        out = eros("export", "--state", state, "--format", "csv", "--since", tmp_path / "cursor").stdout
        return sorted((row["field:title"], row["price"]) for row in csv.DictReader(out.splitlines()))

    assert "shell" in eros("crawl", shop.url(), "--state", state, "--config", config).stderr
    assert changes() == [("Home", ""), ("Lamp", "'=1"), ("Lamp", "2")]
    shop.routes["/app"] = shell("3")
    eros("crawl", "--state", state, "--refresh", "--delay", 0)
    assert changes() == [("Lamp", "3")]


async def test_other_fields_need_a_refresh(site, crawl):
    shop = site({"/lamp": product("1")})
    await crawl(shop.url(), *PRICE)
    with pytest.raises(UsageError, match=r"another --field \(price=data:Product.offers.price\)"):
        await crawl("--field", "")
    assert not any(each.fields for each in (await crawl("--field", "", "--refresh")).pages.values())


def test_selectors_that_match_nothing_are_reported_once_for_the_crawl(site, state):
    shop = site({"/a": product("1"), "/b": page("B", "<article>Words</article>"), "/c": page("C")})
    selectors = "--select", "article", "--drop", ".ad", "--field", "stock=css:.stock", *PRICE
    said = eros("crawl", shop.url(), "--state", state, "--delay", 0, *selectors).stderr
    assert [line for line in said.splitlines() if "nothing" in line] == [
        "eros: --drop '.ad' matches nothing on the 4 pages read",
        "eros: --field 'stock=css:.stock' matches nothing on the 4 pages read",
        "eros: --select 'article' matches nothing on 3 of the 4 pages read, whose content EROS chose itself",
    ]
    assert "on the page read" in eros("get", shop.url("/a"), "--select", "article").stderr
    assert "nothing" not in eros("get", shop.url("/b"), "--select", "article").stderr
