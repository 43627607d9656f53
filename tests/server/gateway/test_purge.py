"""PURGE at the gateway's own port, and which requests have a page read again."""

import pytest

from eros.server.udp.access import AccessRules
from tests.support.gateway import RESCAN, ROBOT
from tests.support.web import Reply, links, page

SITE = {"/": page("Home", links("/a", "/b", "/File:Map.png")), "/a": page("A"), "/b": page("B")}
SITE |= {"/File:Map.png": page("Map")}


async def edited(gateway, **options):
    served = await gateway(SITE).start(**options).walked()
    served.site.routes |= {"/a": page("Edited"), "/unlinked": page("Unlinked")}
    served.site.hits.clear()
    return served


@pytest.mark.parametrize("target", ["/a", "/%61?utm_source=x", "http://wiki.internal/a"])
async def test_a_purged_page_is_read_again_and_nothing_else(gateway, target):
    served = await edited(gateway)
    assert (await served.get(target, "PURGE")).status == 200
    assert (await served.get("/a")).body.decode() == page("Edited")
    assert (served.site.paths, served.tally.notices) == (["/a"], {"purged": 1})


async def test_a_purged_copy_is_not_served_while_the_machine_is_too_busy_to_read_it(gateway):
    served = await edited(gateway)
    served.set_busy()
    await served.get("/a", "PURGE")
    assert [(await served.get(target)).status for target in ("/a", "/b")] == [421, 200]


async def test_a_purged_copy_is_not_served_when_its_page_fails(gateway):
    served = await edited(gateway)
    served.site.routes["/a"] = Reply(status=500)
    await served.get("/a", "PURGE")
    assert (await served.get("/a")).status == 421


@pytest.mark.parametrize("header", ["Forwarded", "X_Forwarded_For", "X_Real_IP", "Via", "Eros_Client"])
async def test_a_purge_through_a_proxy_is_refused(gateway, header):
    served = await edited(gateway)
    assert (await served.get("/a", "PURGE", **{header: "127.0.0.1"})).status == 403
    assert (await served.get("/a")).body.decode() == page("A")


async def test_a_purge_from_an_address_that_is_not_trusted_is_refused(gateway, monkeypatch):
    served = await edited(gateway)
    monkeypatch.setattr(AccessRules, "trusts", lambda self, host: host != "127.0.0.1")
    assert (await served.get("/a", "PURGE")).status == 403
    assert (await served.get("/a")).body.decode() == page("A")


@pytest.mark.parametrize("target", ["/unlinked", "*", "//a", "ftp://a/"])
async def test_a_purge_has_no_unknown_url_read(gateway, target):
    served = await edited(gateway)
    assert (await served.get(target, "PURGE")).body == b"There is no copy of this URL.\n"
    assert ((await served.get("/unlinked")).status, served.site.paths) == (421, [])


@pytest.mark.parametrize(("shield", "title"), [(False, "Edited"), (True, "A")])
async def test_a_request_has_a_page_read_before_it_is_due_unless_the_shield_is_up(gateway, shield, title):
    served = await gateway(SITE).start(shield=shield).walked()
    await served.publisher.database.run(lambda db: db.execute("UPDATE entries SET due_at = due_at + 1e6"))
    served.site.routes |= {"/a": page("Edited"), "/File:Map.png": page("Edited")}
    served.age()
    assert (await served.get("/a", User_Agent=ROBOT)).body.decode() == page(title)
    served.reactor.ahead = 3600 + RESCAN * 4
    for target in "/a", "/File:Map.png":
        assert (await served.get(target, User_Agent=ROBOT)).body.decode() == page("Edited")
    assert served.site.paths.count("/b") == 1
