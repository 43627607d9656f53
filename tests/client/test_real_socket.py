from types import SimpleNamespace

from eros.client import Order, UDPClient
from eros.core.addresses import Address
from eros.protocol.requests import Request
from eros.protocol.seal import ServerKey
from eros.runtime.udp import listen
from tests.client.peers import SITE, Server, body_of


async def test_a_sealed_parcel_crosses_loopback_and_is_read_in_the_thread_pool(reactor):
    ours, theirs = listen(reactor, 0, "127.0.0.1"), listen(reactor, 0, "127.0.0.1")
    server = Server(SimpleNamespace(clock=reactor, socket=lambda host, port: theirs))
    server.key = ServerKey.generate()
    url = f"{SITE}/2000000"
    order = Order.new(Address("127.0.0.1", theirs.port), server.key.public, Request(SITE, urls=(url,)))
    try:
        parcel = await UDPClient(reactor, ours).ask(order)
    finally:
        ours.close()
        theirs.close()
    assert parcel.records[0].body == body_of(url)
