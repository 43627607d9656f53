import pytest
from twisted.internet.protocol import Factory

from eros.core.errors import UsageError
from eros.runtime.endpoints import _description, listen


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("8080", "tcp:8080:interface=127.0.0.1"),
        (":8080", "tcp:8080:interface=127.0.0.1"),
        ("localhost:8080", "tcp:8080:interface=127.0.0.1"),
        ("tcp:port=8080", "tcp:port=8080:interface=127.0.0.1"),
        ("tcp6:8080", r"tcp6:8080:interface=\:\:1"),
        ("0.0.0.0:8080", "tcp:8080:interface=0.0.0.0"),
        ("[::]:8080", r"tcp:8080:interface=\:\:"),
        ("tcp:8080:interface=0.0.0.0", "tcp:8080:interface=0.0.0.0"),
        ("unix:/run/eros/web", "unix:/run/eros/web"),
    ],
)
def test_it_listens_on_loopback_unless_told_otherwise(typed, meant):
    assert _description(typed) == meant


@pytest.mark.parametrize("typed", ["", "http", "99999", "tcp:", "tcp:http", "tcp:0:colour=red", "ssl:443"])
def test_a_bad_endpoint_is_wrong_usage(reactor, typed):
    with pytest.raises(UsageError, match="give a port"):
        listen(reactor, typed, Factory(), "a test")
