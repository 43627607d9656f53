"""Where an HTTP service listens: on loopback, unless it is told otherwise."""

import re
from typing import Any

from twisted.internet.endpoints import quoteStringArgument, serverFromString
from twisted.internet.error import CannotListenError
from twisted.internet.interfaces import IListeningPort
from twisted.internet.protocol import Factory
from twisted.python.failure import Failure

from eros.core.errors import ErosError, UsageError
from eros.core.text import quoted
from eros.runtime.tasks import Reactor

_ADDRESS = re.compile(r"(?:(localhost|[\d.]+|\[[\da-fA-F:.]+\])?:)?(\d+)")
_LOOPBACK = {"tcp": "127.0.0.1", "tcp6": "::1"}


def _description(typed: str) -> str:
    """A port, ADDRESS:PORT or one of Twisted's endpoints, as the last of these. Raises ValueError."""
    if address := _ADDRESS.fullmatch(typed):
        host = (address[1] or "localhost").replace("localhost", _LOOPBACK["tcp"]).strip("[]")
        return f"tcp:{address[2]}:interface={quoteStringArgument(host)}"
    kind, _, rest = typed.partition(":")
    if kind not in (*_LOOPBACK, "unix", "systemd"):
        raise ValueError(kind)
    if kind in _LOOPBACK and "interface=" not in rest:
        return f"{typed}:interface={quoteStringArgument(_LOOPBACK[kind])}"
    return typed


def listen(reactor: Reactor, typed: str, factory: Factory[Any], what: str) -> IListeningPort:
    """Raises ErosError, which says `what` could not be served."""
    outcomes: list[IListeningPort | Failure] = []
    try:
        # The kinds that we take all bind at once.
        serverFromString(reactor, _description(typed)).listen(factory).addBoth(outcomes.append)
        if isinstance(outcome := outcomes[0], Failure):
            outcome.raiseException()
        return outcome
    except CannotListenError as error:
        cause = getattr(error.socketError, "strerror", None) or "it is in use"
        raise ErosError(f"cannot serve {what} on {typed}: {cause}") from None
    except (ValueError, TypeError, LookupError, OverflowError, OSError):
        raise UsageError(
            f"cannot serve {what} on {quoted(typed)}: give a port, ADDRESS:PORT, or an endpoint such as"
            " tcp:8080:interface=0.0.0.0 or unix:PATH"
        ) from None
