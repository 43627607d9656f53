"""Makes the samples of a format version with the real robot and server: `python -m tests.formats.make N`.

Samples of a version that has been released are never made again. They stand for what users have kept.
"""

import json
import shutil
import sys
from base64 import b64encode
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import to_builtins
from twisted.internet.defer import execute

from eros import Reader
from eros.client import Order, UDPClient
from eros.core.options import SummaryOptions
from eros.protocol.messages import decode, new_id
from eros.protocol.requests import Request
from eros.server import notices
from eros.server.gate import Gate
from eros.store.location import Location
from tests.formats import dumps, scene
from tests.support.daemons import Daemons
from tests.support.postgres import Postgres
from tests.support.publisher import write
from tests.support.robot import eros, where
from tests.support.simulated import World

EVERY_PART = "title,bold,italic,h1,h2,h3,meta,anchors,ids,assets,data"
BODIES = "body", "data"


def main(version):
    with TemporaryDirectory() as scratch, closing(Postgres()) as postgres:
        local, shared = World(Path(scratch, "local")), World(Path(scratch, "shared"))
        shared.location = Location(shared.location.state, postgres.new_database())
        samples = crawl(local)
        samples["robot.sql"] = dump_faithfully(local.location.state / "robot.db")
        samples |= server_state(local) | wire(local)
        # One key and one set of answers serve both engines.
        write(shared.folder / "server", {"key": samples["server.key"]})
        differing = {name for name, content in crawl(shared).items() if content != samples[name]}
        assert differing <= {"export.cursor", "reader.cursor"}, differing
        samples["postgresql.sql"] = dumps.dump_postgres(shared.location.database)

        feed = publish(Path(scratch, "public"))
        local, shared = World(Path(scratch, "second")), World(Path(scratch, "second-shared"))
        shared.location = Location(shared.location.state, postgres.new_database())
        samples["feed-records.jsonl"] = crawl_feed(local, feed)
        assert crawl_feed(shared, feed) == samples["feed-records.jsonl"]
        samples["feed-robot.sql"] = dump_faithfully(local.location.state / "robot.db")
        samples["feed-postgresql.sql"] = dumps.dump_postgres(shared.location.database)

        shutil.rmtree(folder := Path(__file__).with_name(version), ignore_errors=True)
        shutil.copytree(feed, folder / "feed")
    for name, content in samples.items():
        (folder / name).write_text(content, "utf-8")


def crawl(world):
    """A crawl, an export and a refresh; then another refresh, stopped while the server is busy."""
    export = "export", *where(world.location)
    scene.publish(world, 0)
    scene.serve(world)
    kept = "--type=T", "--markdown", "--parts", EVERY_PART, "--field", "heading=css:h1"
    world.crawl(scene.FED, scene.PLAIN, "--delay=0", *kept)
    eros(*export, "--since", cursor := world.folder / "export.cursor")
    with Reader(world.location.state, database=world.location.database) as reader:
        samples = {
            "export.cursor": cursor.read_text(),
            "reader.cursor": lines([dict(sorted(reader.cursor().items()))]),
        }

    world.run(3600)
    scene.publish(world, 1)
    world.crawl("--delay=0", "--refresh")

    world.run(3600)
    scene.publish(world, 2)
    world.stop_server()
    scene.serve(world, Gate(100))
    world.begin("--delay=1", "--refresh")
    world.run(2.5)
    world.close()

    samples["records.jsonl"] = eros(*export, "--all").stdout
    with world.reading() as reader:
        samples["dossiers.jsonl"] = lines(reader.report(each.url) for each in reader.everything())
    return samples


def publish(root):
    write(root, scene.HOSTED_FILES | {"robots.txt": scene.HOSTED_ROBOTS})
    eros("publish", root, "--site", scene.HOSTED, "--markdown")
    return root / "eros"


def crawl_feed(world, feed):
    """The second crawl. Returns its export."""
    scene.host(world, feed)
    world.crawl(scene.HOSTED, scene.WIKI, "--delay=0", "--markdown", "--purpose=search")
    return eros("export", "--all", *where(world.location)).stdout


def server_state(world):
    state = world.folder / "server"
    samples = {f"{name}.sql": dump_faithfully(state / f"{name}.db") for name in ("queue", "catalog")}
    samples["server.key"] = (state / "key").read_text()
    notice = notices.leave(world.folder, [f"{scene.FED}/edited.html"])
    samples["waiting.notice"] = notice.read_text()
    # Only the whole daemon writes a status.
    with Daemons(world.folder) as daemons:
        copy = write(world.folder / "daemon", {"key": samples["server.key"]})
        daemons.server(scene.FED, "--root", world.folder / "www", state=copy).stop()
    return samples | {"server.json": (copy / "server.json").read_text() + "\n"}


def wire(world):
    """A sealed feed in zstd, an unsealed page in gzip, one with every part, a refusal, a wrong version."""
    (world.folder / "server" / "queue.db").unlink()
    key, already = scene.serve(world), len(world.network.sent)
    socket = world.network.socket("203.0.113.1")
    client = UDPClient(world.clock, socket, execute)
    parcels, rich = [], SummaryOptions(parts=tuple(EVERY_PART.split(",")), markdown=True)
    for order in (
        Order.new(scene.SERVER, key, Request(scene.FED, prefix=scene.FED + "/")),
        Order.new(
            scene.SERVER, None, Request(scene.FED, encodings=("gzip",), urls=(scene.FED + "/edited.html",))
        ),
        Order.new(scene.SERVER, key, Request(scene.FED, options=rich, urls=(scene.FED + "/a%C3%B1o.html",))),
    ):
        parcel = world.network.result(client.ask(order))
        client.done(order)
        parcels.append({"order": order, "head": parcel.head, "records": parcel.records})
    elsewhere = Order.new(scene.SERVER, None, Request(scene.PLAIN, prefix=scene.PLAIN + "/"))
    world.network.result(client.ask(elsewhere).addErrback(lambda refusal: None))
    unknown = f"EROS/9999 ASK {new_id()}\n\n".encode()
    socket.send(unknown, scene.SERVER)
    world.run(1)
    world.close()
    datagrams = (described(each.data) for each in world.network.sent[already:] if each.data != unknown)
    return {"datagrams.jsonl": lines(datagrams), "parcels.jsonl": lines(parcels)}


def described(datagram):
    head, blank, body = datagram.partition(b"\n\n")
    fields = {name: value for name, value in to_builtins(decode(datagram)).items() if name not in BODIES}
    return {"head": (head + blank).decode(), "body": b64encode(body).decode(), "fields": fields}


def dump_faithfully(path):
    script = dumps.dump_sqlite(path)
    dumps.load_sqlite(script, copy := path.with_suffix(".copy"))
    assert dumps.dump_sqlite(copy) == script
    return script


def lines(values):
    return "".join(
        json.dumps(to_builtins(value), ensure_ascii=False, separators=(",", ":")) + "\n" for value in values
    )


if __name__ == "__main__":
    main(str(int(sys.argv[1])))
