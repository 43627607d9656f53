"""Time for the OpenJDK manual's full text over a long, lossy path, against wget2 on one without loss."""

from collections.abc import Iterator
from contextlib import suppress

from benchmarks.corpora import manual
from benchmarks.figures import Figure, Unmeasurable
from benchmarks.lab import DIRECT, Lab, crawl_command, door, same_job
from benchmarks.path import SITE, NetworkPath

# wget2 1.99 crashes now and then on this path, so it takes the pages in batches, and a crash is not counted.
# Each batch costs it two more round trips, on top of 125.
BATCH = 1000
_CRASHES = 4


def measure(lab: Lab) -> Iterator[Figure]:
    root, site = manual("openjdk"), f"http://{SITE}/"
    pages = [site + str(file.relative_to(root)) for file in root.rglob("*.html")]
    path = lab.enter_context(NetworkPath())
    with path.at(path.site):
        lab.web_server(root, f"listen {SITE}:80;")
        server = lab.sidecar(site, root, "--interface", SITE)
    far = door(server, f"udp://{SITE}:{server.port}")
    path.round_trip = 0.1
    with path.at(path.robot):
        # wget2 mostly waits, and meanwhile a first robot has the server read the site.
        first = lab.start(*crawl_command(site, lab.folder(), *far), env=DIRECT)
        wget2 = sum(_download(lab, pages[at : at + BATCH]) for at in range(0, len(pages), BATCH))
        first.process.wait(600)
        path.loss = 0.02
        robot = lab.crawl(site, *far)
    same_job("the robot", len(robot.pages("eros")), len(pages))
    detail = f"{robot.seconds:.1f} s against {wget2:.0f} s, for {len(pages):,} pages"
    yield Figure("Faster at 100 ms and 2% loss than wget2", wget2 / robot.seconds, 8, detail)


def _download(lab: Lab, pages: list[str]) -> float:
    for _ in range(_CRASHES):
        with suppress(Unmeasurable):
            return lab.wget2(pages).seconds
    return lab.wget2(pages).seconds
