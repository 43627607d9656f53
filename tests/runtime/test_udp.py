import socket

import pytest
from twisted.internet.defer import DeferredQueue

from eros.core.addresses import Address
from eros.core.errors import ErosError
from eros.runtime import udp
from tests.support.parts import missing


@pytest.mark.parametrize(
    ("interface", "asked"), [("0.0.0.0", "127.0.0.2"), ("::", "127.0.0.2"), ("::", "::1")]
)
async def test_a_reply_comes_from_the_address_that_was_asked(reactor, interface, asked):
    if interface == "::" and not socket.has_dualstack_ipv6():
        missing("this machine has no IPv6")
    server, client, heard = udp.listen(reactor, 0, interface), udp.listen(reactor, 0), DeferredQueue()
    server.receiver = server.send
    client.receiver = lambda data, peer, local: heard.put((data, peer))
    client.send(b"echo", Address(asked, server.port))
    assert await heard.get().addTimeout(10, reactor) == (b"echo", Address(asked, server.port))
    server.close()
    client.close()


def test_a_port_in_use_is_named(reactor):
    first = udp.listen(reactor, 0, "127.0.0.1")
    with pytest.raises(ErosError, match=f"port {first.port}.*in use"):
        udp.listen(reactor, first.port, "127.0.0.1")
    first.close()
