"""Time for the OpenJDK manual's full text over a long, lossy path, against wget2 on one without loss."""

from collections.abc import Iterator

from benchmarks.corpora import manual
from benchmarks.figures import Figure
from benchmarks.lab import Lab, door
from benchmarks.path import SITE, NetworkPath


def measure(lab: Lab) -> Iterator[Figure]:
    root, site = manual("openjdk"), f"http://{SITE}/"
    path = lab.enter_context(NetworkPath())
    with path.at(path.site):
        lab.web_server(root, f"listen {SITE}:80;")
        server = lab.sidecar(site, root, "--interface", SITE)
    far = door(server, f"udp://{SITE}:{server.port}")
    with path.at(path.robot):
        path.round_trip, path.loss = 0.1, 0.02
        first, second = lab.crawl(site, *far), lab.crawl(site, *far)
        path.loss = 0
        wget2 = lab.wget2(second.pages("eros"))
    detail = (
        f"{second.seconds:.1f} s against {wget2.seconds:.0f} s;"
        f" {first.seconds:.1f} s for the first robot, which waits while the server reads the site"
    )
    yield Figure("Faster at 100 ms and 2% loss than wget2", wget2.seconds / second.seconds, 8, detail)
