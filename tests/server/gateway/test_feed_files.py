"""The feed as files, from a running server's gateway."""

import json

import pytest

from eros.protocol import files
from eros.protocol.parcel import unpack
from eros.server.catalog import packing
from eros.server.status import read_status
from tests.support.gateway import gateway, nginx_lines
from tests.support.parts import free_port
from tests.support.publisher import write
from tests.support.robot import eros
from tests.support.web import links, page, text

__all__ = ["gateway"]

NAMES = [f"p{number}.html" for number in range(30)]
PAGES = {"index.html": page("Home", links(*NAMES))} | {name: page(name) for name in NAMES}
ROUTES = {"/": PAGES["index.html"]} | {f"/{name}": page(name) for name in NAMES}


async def read(served):
    """The titles in the text layer by path, and the names of its files."""
    titles, names = {}, []
    waiting = [json.loads((await served.get("/eros/index.json")).body)["layers"][1]["root"]]
    while waiting:
        names.append(name := waiting.pop())
        data = (await served.get(f"/eros/{name}")).body
        assert files.is_named(data, name)
        if files.is_list(name):
            waiting += [entry.name for entry in files.read_list(data)]
        else:
            records = unpack(data, served.site.origin).records
            titles |= {record.url.removeprefix(served.site.origin): record.title for record in records}
    return titles, set(names)


async def test_an_edit_makes_one_shard_anew_and_the_old_one_goes_after_max_age(gateway, monkeypatch):
    served = gateway(ROUTES).start(feed_files=True, max_age=1000)
    titles, before = await read(served)
    assert titles == {"/": "Home"} | {f"/{name}": name for name in NAMES}

    made, pack = [], packing.pack
    monkeypatch.setattr(packing, "pack", lambda *given: made.append(1) or pack(*given))
    served.site.routes["/p3.html"] = page("Edited")
    await served.publisher.walk.notify([served.site.url("/p3.html")])
    await served.until(lambda: served.site.paths.count("/p3.html") == 2)
    await served.walked()
    titles, after = await read(served)
    assert (titles["/p3.html"], len(made)) == ("Edited", 2)  # One for each layer.
    (old,) = [name for name in before - after if not files.is_list(name)]
    assert (await served.get(f"/eros/{old}")).status == 200
    served.reactor.ahead += 1001
    assert (await served.get(f"/eros/{old}")).status == 421


async def test_a_busy_machine_serves_no_index_past_max_age(gateway):
    served = gateway(ROUTES).start(feed_files=True, max_age=1000)
    await read(served)
    served.set_busy()
    served.reactor.ahead += 700
    assert (await served.get("/eros/index.json")).status == 200
    served.reactor.ahead += 700
    assert (await served.get("/eros/index.json")).status == 421


@pytest.mark.parametrize(("feed_files", "rules"), [(False, ""), (True, "User-agent: *\nDisallow: /eros/")])
async def test_the_files_are_offered_only_when_the_operator_says_so(gateway, feed_files, rules):
    served = await gateway(ROUTES | {"/robots.txt": text(rules)}).start(feed_files=feed_files).walked()
    assert (await served.get("/eros/index.json")).status == 421


def test_a_robot_and_the_doctor_read_them_through_nginx_as_publish_would_write_them(daemons, tmp_path):
    root, port = write(tmp_path / "www", PAGES), free_port()
    nginx = daemons.nginx(root, nginx_lines("by-user-agent.conf", port, ""))
    server = daemons.server(nginx.url, "--root", root, "--gateway", port, "--feed-files", "--rescan", 0)
    write(root, {"robots.txt": (line := read_status(server.state).robots_line)})
    assert line == f"# Eros: {nginx.url}eros/index.json"
    eros("crawl", nginx.url, "--delay", 0, "--state", tmp_path / "state")
    assert [record["via"] for record in eros("export", "--state", tmp_path / "state").json] == ["eros"] * 31
    assert {each["verdict"] for each in eros("doctor", nginx.url, "--json").json} == {"ok"}

    eros("publish", root, "--site", nginx.url, "--out", tmp_path / "out")
    for file in (tmp_path / "out").iterdir():
        assert (server.state / "feed" / file.name).read_bytes() == file.read_bytes()
