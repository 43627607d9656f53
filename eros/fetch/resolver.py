"""From a host name to the addresses that a robot may contact."""

import socket
from collections.abc import Awaitable, Callable, Sequence
from itertools import zip_longest
from threading import Thread
from typing import NamedTuple

from twisted.internet import defer
from twisted.internet.defer import Deferred, DeferredSemaphore
from twisted.python.failure import Failure

from eros.core.addresses import Trust, is_localhost, is_numeric, parse_ip, permits
from eros.core.reasons import FailReason
from eros.fetch.errors import FetchError, ForbiddenAddress, TimedOut
from eros.runtime.tasks import Reactor, settle

# Gives a name's numeric addresses, best first, or none if there is no such name. May raise OSError.
LookUp = Callable[[str], Awaitable[Sequence[str]]]

MOST_NAMES = 10_000
# Each holds a thread and a socket. A dead name holds them for many seconds, so there are plenty.
MOST_LOOK_UPS = 64
# getaddrinfo does not tell how long an answer holds.
_ANSWER_SECONDS = 300
_NO_ANSWER_SECONDS = 30


class _CachedAddresses(NamedTuple):
    addresses: list[str]
    expires: float


class Resolver:
    def __init__(self, reactor: Reactor, look_up: LookUp | None = None) -> None:
        self._reactor = reactor
        self._look_up = look_up or self._ask_system
        self._answers: dict[str, _CachedAddresses] = {}
        self._threads = DeferredSemaphore(MOST_LOOK_UPS)
        self._waiting: dict[str, list[Deferred[list[str]]]] = {}  # By the name that is being looked up.

    async def permitted(self, name: str, trust: Trust, seconds: float) -> list[str]:
        """At least one address, best first. The guard sees cached answers too, since trust varies."""
        found = [name] if is_numeric(name) else await self._addresses(name, seconds)
        if not found:
            raise FetchError(f"no such host: {name}")
        if allowed := [address for address in found if permits(trust, name, address)]:
            return allowed
        which = name if name == found[0] else f"{name} ({found[0]})"
        raise ForbiddenAddress(FailReason.NOT_PUBLIC(which, "address"))

    def demote(self, name: str, address: str) -> None:
        """Has the next connection try the others before this one, which failed."""
        if answer := self._answers.get(name):
            answer.addresses.sort(key=address.__eq__)

    async def _addresses(self, name: str, seconds: float) -> list[str]:
        """The `seconds` begin with the look-up: waiting behind other names is no fault of this one."""
        if (answer := self._answers.get(name)) and answer.expires > self._reactor.seconds():
            return answer.addresses
        if is_localhost(name):
            return self._keep(name, ["127.0.0.1", "::1"])
        answered: Deferred[list[str]] = Deferred()
        if name in self._waiting:
            self._waiting[name].append(answered)
        else:
            await self._threads.acquire()
            self._waiting.setdefault(name, []).append(answered)
            Deferred.fromCoroutine(self._ask(name)).addBoth(self._ended, name)
        try:
            return await answered.addTimeout(seconds, self._reactor)
        except defer.TimeoutError:
            raise TimedOut(f"looking up {name}") from None
        except OSError as error:
            raise FetchError(f"cannot look up {name}: {error.strerror or error}", passing=True) from None

    async def _ask(self, name: str) -> list[str]:
        """Nothing can interrupt getaddrinfo, so this outlasts those who give up, and serves their retry."""
        return self._keep(name, _alternating(await self._look_up(name)))

    def _ended(self, outcome: list[str] | Failure, name: str) -> None:
        for answered in self._waiting.pop(name, ()):
            settle(answered, outcome)
        self._threads.release()

    def _keep(self, name: str, found: list[str]) -> list[str]:
        self._answers.pop(name, None)
        if len(self._answers) >= MOST_NAMES:
            del self._answers[next(iter(self._answers))]
        life = _ANSWER_SECONDS if found else _NO_ANSWER_SECONDS
        self._answers[name] = _CachedAddresses(found, self._reactor.seconds() + life)
        return found

    def _ask_system(self, name: str) -> Deferred[Sequence[str]]:
        """In a thread of its own: the reactor's pool has other work, and is waited for when we stop."""
        result: Deferred[Sequence[str]] = Deferred()

        def ask() -> None:
            try:
                self._reactor.callFromThread(result.callback, _getaddrinfo(name))
            except Exception as error:
                self._reactor.callFromThread(result.errback, error)

        try:
            Thread(target=ask, name="look-up", daemon=True).start()
        except RuntimeError as error:  # The system allows us no more threads.
            raise OSError(error) from None
        return result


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
