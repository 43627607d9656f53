"""Everything that an asker has going on with one server.

An exchange polls until its parcel is ready, then pulls, then waits while the parcel is read:

    polling  ── READY ──▶  pulling  ── last chunk ──▶  reading
       ▲◀─── stalled, or told to wait ─┘                  │
       └◀──────────────── the parcel is bad ──────────────┘
"""

from dataclasses import dataclass
from typing import NamedTuple

from eros.core.addresses import Address
from eros.protocol import messages
from eros.protocol.messages import Ask, Chunk, Done, Message, Pull, Queued, Ready, Reply, Token, Versions
from eros.protocol.orders import AskFailed, Order, Progress, Unreachable
from eros.protocol.parcel import PARCEL_BYTES
from eros.protocol.pull import Download, Puller

_SHORTEST_POLL = 0.5
_LONGEST_POLL = 20.0
_LONGEST_RETRY_AFTER = 600.0

# A server that has answered before may only be restarting.
_STRANGER_SILENCE = 15.0
_KNOWN_SILENCE = 90.0
# Waiting for chunks uses up the same allowance, and each one earns this much back. So a server cannot hold
# us by dribbling: it has to keep up 2.3 kB a second.
_EARNED_BY_CHUNK = 0.5
# Parcels of one request that may turn out bad, or be replaced half way, before the server is given up.
_SETBACKS = 8
# How soon to look again when other servers' chunks fill the socket's buffer.
_CROWDED = 0.05


class OrderEvent(NamedTuple):
    """What became of an order. Bytes are its whole parcel, to be followed by `forget` or `reject`."""

    id: str
    outcome: Progress | bytes | AskFailed


@dataclass(eq=False)
class _Exchange:
    order: Order
    body: bytes
    destination: Address | None
    began_at: float
    unanswered_since: float | None = None
    given_token: bool = False
    progress: Progress | None = None
    download: Download | None = None
    setbacks: int = 0


class ClientConnection:
    """Call `due` after every other method, and at `deadline`; then empty `events`."""

    def __init__(self, server: Address) -> None:
        self.events: list[OrderEvent] = []
        self.puller = Puller()
        self._server = server
        self._token: str | None = None
        self._exchanges: dict[str, _Exchange] = {}
        self._by_tag: dict[str, _Exchange] = {}
        self._polls: dict[_Exchange, float] = {}  # Those that are polling, and when next.
        self._next_poll: float | None = None  # No later than the first of those times.
        self._acknowledgements: list[Message] = []
        self._silence = self._allowance = _STRANGER_SILENCE
        self._charged_at: float | None = None
        self._now = 0.0

    def ask(self, order: Order, destination: Address | None, now: float) -> None:
        """Raises AskFailed."""
        exchange = self._exchanges[order.id] = _Exchange(order, order.body(), destination, now)
        self._poll_at(exchange, now)

    def forget(self, id: str) -> None:
        if exchange := self._exchanges.pop(id, None):
            self._polls.pop(exchange, None)
            self._drop_download(exchange)
        if not self._polls:
            self._next_poll = None

    def acknowledge(self, id: str) -> None:
        if self._token:
            self._acknowledgements.append(Done(id, self._token))

    def reject(self, id: str, why: str, now: float) -> None:
        """The parcel was bad. If that keeps happening, the server is told to drop its copy."""
        exchange = self._exchanges[id]
        if exchange.setbacks >= _SETBACKS // 2:
            self.acknowledge(id)
        self._poll_at(exchange, now + _SHORTEST_POLL)
        self._set_back(exchange, why)

    def receive(self, reply: Reply, now: float) -> None:
        if isinstance(reply, Chunk):
            self._receive_chunk(reply, now)
        elif exchange := self._exchanges.get(reply.id):
            self._silence = _KNOWN_SILENCE
            if isinstance(reply, Token):
                self._receive_token(exchange, reply.token, now)
            elif exchange in self._polls or (exchange.download and not isinstance(reply, Ready | Queued)):
                self._receive_answer(exchange, reply, now)

    def due(self, now: float, room: int) -> list[Message]:
        """What to send now. `room` is the most chunks that may be in flight."""
        self._charge(now)
        for download in self.puller.expire(now):
            self._poll_at(self._exchanges[download.id], now)
        sending, self._acknowledgements = self._acknowledgements, []
        if self._next_poll is not None and self._next_poll <= now:
            sending += self._poll(now)
        for download, chunks in self.puller.due(now, room):
            sending.append(Pull(download.id, self._token, download.tag, chunks))
        self._now, self._charged_at = now, now if self.puller.in_flight else None
        return sending

    def deadline(self) -> float | None:
        pull = self.puller.deadline()
        if pull is None and self.puller.busy:
            pull = self._now + _CROWDED
        if pull is None or self._next_poll is None:
            return self._next_poll if pull is None else pull
        return min(pull, self._next_poll)

    def _receive_token(self, exchange: _Exchange, token: str, now: float) -> None:
        """Only one token hurries a poll, or a server that sent nothing else would have us spin."""
        if self._token is None and exchange.unanswered_since is not None:
            self.puller.round_trip.token_came(now - exchange.unanswered_since)
        self._token = token
        if exchange in self._polls and exchange.unanswered_since is not None and not exchange.given_token:
            exchange.given_token = True
            self._poll_at(exchange, now)

    def _receive_answer(
        self, exchange: _Exchange, reply: Queued | Ready | messages.Refused | Versions, now: float
    ) -> None:
        exchange.unanswered_since, exchange.given_token = None, False
        if isinstance(reply, Ready):
            self._receive_ready(exchange, reply, now)
        elif isinstance(reply, Versions):
            self._fail(exchange, exchange.order.refusal(f"it speaks only version {reply.versions}"))
        elif isinstance(reply, messages.Refused) and reply.retry_after is None:
            self._fail(exchange, exchange.order.refusal(reply.reason))
        else:
            # A parcel that is only being rationed is taken up again as soon as the server allows.
            rationed = exchange.download and isinstance(reply, messages.Refused)
            pause = _SHORTEST_POLL if rationed else _pause(now - exchange.began_at)
            wait = max(pause, min(reply.retry_after or 0, _LONGEST_RETRY_AFTER))
            self._poll_at(exchange, now + wait)
            self._report(exchange, Progress.QUEUED)

    def _receive_ready(self, exchange: _Exchange, ready: Ready, now: float) -> None:
        if not 0 < ready.size <= PARCEL_BYTES or self._by_tag.get(ready.tag, exchange) is not exchange:
            self._set_back(exchange, f"it announces a parcel of {ready.size:,} bytes, or a tag in use")
            return
        known = exchange.download
        if known and (known.tag, known.size) != (ready.tag, ready.size):
            self._set_back(exchange, "it keeps replacing a parcel before it has been pulled")
        if exchange in self._polls:
            exchange.download = exchange.download or Download(ready.id, ready.tag, ready.size)
            self._by_tag[ready.tag] = exchange
            del self._polls[exchange]
            self.puller.start(exchange.download, now)
            self._report(exchange, Progress.RECEIVING)

    def _receive_chunk(self, chunk: Chunk, now: float) -> None:
        exchange = self._by_tag.get(chunk.tag)
        download = exchange.download if exchange else None
        if not (exchange and download and self.puller.receive(download, chunk, now)):
            return
        self._allowance = min(self._allowance + _EARNED_BY_CHUNK, _KNOWN_SILENCE)
        if download.complete:
            self._allowance = _KNOWN_SILENCE
            self._polls.pop(exchange, None)
            self._drop_download(exchange)
            self.events.append(OrderEvent(download.id, download.data()))

    def _poll(self, now: float) -> list[Message]:
        asks: list[Message] = []
        for exchange in [exchange for exchange, time in self._polls.items() if time <= now]:
            if exchange.unanswered_since is None:
                exchange.unanswered_since = now
            since = exchange.unanswered_since
            if now >= since + self._silence:
                self._fail(exchange, Unreachable(f"the EROS server at {self._server} does not answer"))
                continue
            self._polls[exchange] = min(now + _pause(now - since), since + self._silence)
            order = exchange.order
            # Without a token the answer is a token, whatever else is sent.
            whole = Ask(order.id, self._token, order.key, exchange.destination, exchange.body)
            asks.append(whole if self._token else Ask(order.id))
        self._next_poll = min(self._polls.values(), default=None)
        return asks

    def _poll_at(self, exchange: _Exchange, time: float) -> None:
        if exchange.download:
            self.puller.stop(exchange.download)
        self._polls[exchange] = time
        self._next_poll = time if self._next_poll is None else min(time, self._next_poll)

    def _charge(self, now: float) -> None:
        if self._charged_at is None:
            return
        # One step is capped, so that a process that was suspended does not blame the server.
        self._allowance -= min(now - self._charged_at, _STRANGER_SILENCE / 2)
        if self._allowance <= 0:
            self._allowance = _STRANGER_SILENCE
            for exchange in list(self._by_tag.values()):
                self._fail(
                    exchange, Unreachable(f"parcels from the EROS server at {self._server} do not arrive")
                )

    def _set_back(self, exchange: _Exchange, why: str) -> None:
        self._drop_download(exchange)
        exchange.setbacks += 1
        if exchange.setbacks >= _SETBACKS:
            self._fail(exchange, Unreachable(f"the EROS server at {self._server} is of no use: {why}"))

    def _drop_download(self, exchange: _Exchange) -> None:
        if download := exchange.download:
            self.puller.stop(download)
            del self._by_tag[download.tag]
            exchange.download = None

    def _report(self, exchange: _Exchange, progress: Progress) -> None:
        if progress is not exchange.progress:
            exchange.progress = progress
            self.events.append(OrderEvent(exchange.order.id, progress))

    def _fail(self, exchange: _Exchange, error: AskFailed) -> None:
        self.forget(exchange.order.id)
        self.events.append(OrderEvent(exchange.order.id, error))


def _pause(elapsed: float) -> float:
    return min(max(elapsed / 2, _SHORTEST_POLL), _LONGEST_POLL)
