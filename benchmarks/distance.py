"""Time for the OpenJDK manual's full text over a long, lossy path, against wget2 on one without loss."""

import gzip
from collections.abc import Iterator
from pathlib import Path

from benchmarks.corpora import manual
from benchmarks.figures import Figure
from benchmarks.lab import DIRECT, Lab, crawl_command, door, same_job
from benchmarks.path import SITE, NetworkPath


def measure(lab: Lab) -> Iterator[Figure]:
    root, site = manual("openjdk"), f"http://{SITE}/"
    pages = [site + str(file.relative_to(root)) for file in root.rglob("*.html")]
    path = lab.enter_context(NetworkPath())
    with path.at(path.site):
        lab.web_server(_compressed(root, lab.folder()), f"listen {SITE}:80; gzip off;")
        server = lab.sidecar(site, root, "--interface", SITE)
    far = door(server, f"udp://{SITE}:{server.port}")
    path.round_trip = 0.1
    with path.at(path.robot):
        # wget2 mostly waits, and meanwhile a first robot has the server read the site.
        first = lab.start(*crawl_command(site, lab.folder(), *far), env=DIRECT)
        wget2 = lab.wget2(pages).seconds
        first.process.wait(600)
        path.loss = 0.02
        robot = lab.crawl(site, *far)
    same_job("the robot", len(robot.pages("eros")), len(pages))
    detail = f"{robot.seconds:.1f} s against {wget2:.0f} s, for {len(pages):,} pages"
    yield Figure("Faster at 100 ms and 2% loss than wget2", wget2 / robot.seconds, 8, detail)


def _compressed(root: Path, copy: Path) -> Path:
    """The same bytes as nginx would send, but unlabelled: wget2 1.99 may crash inflating what trickles in."""
    for file in root.rglob("*.html"):
        packed = copy / file.relative_to(root)
        packed.parent.mkdir(parents=True, exist_ok=True)
        packed.write_bytes(gzip.compress(file.read_bytes(), 6))
    return copy
