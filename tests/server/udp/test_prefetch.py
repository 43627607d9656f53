"""A parcel made ahead, from a real publisher."""

import pytest
from twisted.internet.defer import Deferred

from eros.server.catalog import selection
from eros.server.udp.prefetch import Prefetcher
from tests.support.publisher import serve, write
from tests.support.web import links, page

__all__ = ["serve"]

NAMES = [f"{number}.html" for number in range(9)]


@pytest.mark.parametrize("withdrawn", [False, True])
def test_a_parcel_made_ahead_is_dropped_once_the_site_has_been_read_again(serve, monkeypatch, withdrawn):
    served = serve(
        {"index.html": page("Home", links(*NAMES))} | {name: page(name) for name in NAMES}, rescan=9
    )
    served.feed()
    monkeypatch.setattr(selection, "FULL_BYTES", 1)
    (reader := served.reader()).take()
    ahead = Prefetcher(served.clock, served.publisher)
    served.finish(Deferred.fromCoroutine(ahead.prepare(reader.request, reader.cursor)))
    served.wait(10)
    if withdrawn:
        write(served.root, {"robots.txt": "User-agent: *\nDisallow: /0.html"})
        served.feed(robot="other")
    assert (ahead.take(reader.next_request()) is None) == withdrawn
