"""From a host name to the addresses that a robot may contact."""

import socket
from collections.abc import Awaitable, Callable, Sequence
from itertools import zip_longest
from typing import NamedTuple

from eros.core.addresses import Trust, is_localhost, is_numeric, parse_ip, permits
from eros.fetch.deadline import Deadline
from eros.fetch.errors import FetchError, ForbiddenAddress
from eros.runtime.tasks import Reactor, in_thread

# Gives a name's numeric addresses, best first, or none if there is no such name. May raise OSError.
LookUp = Callable[[str], Awaitable[Sequence[str]]]

MOST_NAMES = 10_000
# getaddrinfo does not tell how long an answer holds.
ANSWER_SECONDS = 300
NO_ANSWER_SECONDS = 30


class _Answer(NamedTuple):
    addresses: list[str]
    expires: float


class Resolver:
    def __init__(self, reactor: Reactor, look_up: LookUp | None = None) -> None:
        self._reactor = reactor
        self._look_up = look_up or self._ask_system
        self._answers: dict[str, _Answer] = {}

    async def permitted(self, name: str, trust: Trust, seconds: float) -> list[str]:
        """At least one address, best first. The guard sees cached answers too, since trust varies."""
        found = [name] if is_numeric(name) else await self._addresses(name, seconds)
        if not found:
            raise FetchError(f"no such host: {name}")
        if allowed := [address for address in found if permits(trust, name, address)]:
            return allowed
        which = name if name == found[0] else f"{name} ({found[0]})"
        raise ForbiddenAddress(f"{which} is not a public address")

    def demote(self, name: str, address: str) -> None:
        """Has the next connection try the others before this one, which failed."""
        if answer := self._answers.get(name):
            answer.addresses.sort(key=address.__eq__)

    async def _addresses(self, name: str, seconds: float) -> list[str]:
        answer = self._answers.get(name)
        if answer is None or answer.expires <= self._reactor.seconds():
            found = await Deadline(self._reactor, seconds, f"looking up {name}").run(self._ask(name))
            answer = _Answer(
                found, self._reactor.seconds() + (ANSWER_SECONDS if found else NO_ANSWER_SECONDS)
            )
            self._answers.pop(name, None)
            if len(self._answers) >= MOST_NAMES:
                del self._answers[next(iter(self._answers))]
            self._answers[name] = answer
        return answer.addresses

    async def _ask(self, name: str) -> list[str]:
        if is_localhost(name):
            return ["127.0.0.1", "::1"]
        try:
            return _alternating(await self._look_up(name))
        except OSError as error:
            raise FetchError(f"cannot look up {name}: {error.strerror or error}", passing=True) from None

    def _ask_system(self, name: str) -> Awaitable[Sequence[str]]:
        return in_thread(self._reactor, _getaddrinfo, name)


def _getaddrinfo(name: str) -> list[str]:
    try:
        # As bytes, or Python's IDNA codec would refuse names that browsers take.
        return [
            str(entry[4][0]) for entry in socket.getaddrinfo(name.encode(), None, type=socket.SOCK_STREAM)
        ]
    except socket.gaierror as error:
        if error.errno in (socket.EAI_NONAME, socket.EAI_NODATA):
            return []
        raise


def _alternating(found: Sequence[str]) -> list[str]:
    """IPv6 and IPv4 take turns, so that a family with no route costs one try (RFC 8305)."""
    families: dict[bool, list[str]] = {}
    for address in dict.fromkeys(str(parse_ip(each)) for each in found):
        families.setdefault(":" in address, []).append(address)
    return [address for turn in zip_longest(*families.values()) for address in turn if address]
