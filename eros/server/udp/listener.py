"""What the server does with each datagram. It answers at once, whatever the gate, and queues the work."""

import secrets
from collections import OrderedDict
from dataclasses import dataclass, field

from eros.core import urls
from eros.core.addresses import Address, is_public, network
from eros.protocol import line
from eros.protocol.fields import Malformed
from eros.protocol.messages import (
    CHUNK_BYTES,
    Ask,
    Chunk,
    Done,
    OtherVersion,
    Pull,
    Queued,
    RefusalReason,
    Token,
    Versions,
    decode,
    new_id,
)
from eros.protocol.requests import Request
from eros.protocol.seal import ServerKey, open_request
from eros.protocol.tokens import Tokens
from eros.runtime.connection import StorageError
from eros.runtime.tasks import Reactor, Tasks
from eros.server.gate import Gate
from eros.server.log import ThrottledLog
from eros.server.udp.access import AccessRules
from eros.server.udp.outbox import Outbox, WaitingParcel
from eros.server.udp.queue import Job, Queue, Refusal
from eros.server.udp.quotas import Quotas
from eros.server.udp.replies import Replies

# When to ask again, in seconds. A poll matters only if the announcement is lost.
_POLL_WHILE_OPEN = 3
_POLL_WHILE_CLOSED = 10
_AFTER_DISK_FAULT = 30

# A poll that its own DONE overtook must not have the work done again. A later one wants it done again.
_DONE_SECONDS = 2
_DONE_IDS = 1024


@dataclass(eq=False)
class Listener:
    reactor: Reactor
    access: AccessRules
    quotas: Quotas
    queue: Queue
    outbox: Outbox
    gate: Gate
    replies: Replies
    warn: ThrottledLog
    site: str
    key: ServerKey
    tasks: Tasks
    _tokens: Tokens = field(default_factory=lambda: Tokens(secrets.token_bytes(32)))
    _done: OrderedDict[str, float] = field(default_factory=OrderedDict)

    def receive(self, data: bytes, peer: Address, local: str | None) -> None:
        """Until a token has proved the address, a reply is one short datagram, and nothing is remembered."""
        if line.is_line(data):
            self._line(data, peer, local)
            return
        try:
            message = decode(data)
        except OtherVersion as other:
            self.replies.send(Versions(other.id), peer, local)
        except Malformed:
            self.replies.tally.dropped += 1
        else:
            if not isinstance(message, Ask | Pull | Done):
                self.replies.tally.dropped += 1
                return
            try:
                self._message(message, peer, local)
            except Refusal as refusal:
                self.replies.refuse(message.id, refusal, peer, local)

    def _message(self, message: Ask | Pull | Done, peer: Address, local: str | None) -> None:
        now = self.reactor.seconds()
        if not self.access.allows(peer.host):
            raise Refusal(RefusalReason.FORBIDDEN)
        if not self._tokens.proves(message.token, peer.host, now):
            if not isinstance(message, Done):
                self.replies.send(Token(message.id, self._tokens.issue(peer.host, now)), peer, local)
            return
        parcel, job = self.outbox.want(message.id, now), self.queue.poll(message.id)
        match message:
            case Done():
                self._finish(parcel.job if parcel else job, now)
            case Pull() if parcel and message.tag == parcel.tag:
                self._pull(message, parcel, peer, local, now)
            case _ if parcel:
                self.replies.announce(parcel, peer, self._destination(message, peer), local)
            case _ if job:
                if peer.host == job.peer.host:
                    job.peer = peer  # A restarted robot has another port.
                self._say_queued(job, peer, local)
            case Ask() if now >= self._done.get(message.id, now):
                self._ask(message, peer, local, now)

    def _ask(self, ask: Ask, peer: Address, local: str | None, now: float) -> None:
        self._admit(network(peer.host), now)
        if ask.key and ask.key != self.key.public:
            raise Refusal(RefusalReason.KEY)
        if not ask.key and urls.is_secure(self.site):
            raise Refusal(RefusalReason.UNSEALED)
        try:
            body = open_request(ask.body, self.key, ask.id) if ask.key else ask.body
            request = Request.decode(body)
        except Malformed:
            raise Refusal(RefusalReason.MALFORMED) from None
        if ask.key and not request.reply_key:
            raise Refusal(RefusalReason.MALFORMED)
        if request.site != self.site:
            raise Refusal(RefusalReason.SITE)
        job = Job(ask.id, body, peer, local, self._destination(ask, peer), now)
        self.tasks.start(self._enqueue(job, request.robot))

    def _line(self, data: bytes, peer: Address, local: str | None) -> None:
        """A line proves nothing about its sender, so a stranger's gets not even an error."""
        if not (self.access.allows(peer.host) and self.access.trusts(peer.host)):
            self.replies.tally.dropped += 1
            return
        job = Job(new_id(), data, peer, local, peer, self.reactor.seconds())
        try:
            if not self.access.trusts((named := line.destination(data)).host):
                raise Malformed(f"the destination {named.host} is not trusted")
            job.destination = named
            request = line.parse(data, self.site)
            self._admit(job.sender, job.asked_at)
        except Malformed as mistake:
            self.replies.deliver(line.error(str(mistake)), job.destination or peer, local)
        except Refusal as refusal:
            self.replies.refuse_job(job, refusal)
        else:
            self.tasks.start(self._enqueue(job, request.robot))

    def _admit(self, sender: str, now: float) -> None:
        """Comes before decryption, so that the limits bound that work too."""
        if wait := max(self.quotas.requests.wait(sender, now), self.quotas.bytes.wait(sender, now)):
            raise Refusal(RefusalReason.RATE, wait)
        if not self.queue.has_room(sender):
            raise Refusal(RefusalReason.BUSY, self._poll_seconds())
        self.quotas.requests.spend(sender, 1, now)

    async def _enqueue(self, job: Job, robot: str) -> None:
        try:
            await self.queue.put(job)
        except StorageError as error:
            self.warn("Refusing requests", error)
            self.replies.refuse_job(job, Refusal(RefusalReason.UNAVAILABLE, _AFTER_DISK_FAULT))
        else:
            self.replies.tally.count_request(robot)
            if not job.is_line:
                self._say_queued(job, job.peer, job.local)

    def _say_queued(self, job: Job, peer: Address, local: str | None) -> None:
        if self.queue.is_stored(job):
            self.replies.send(Queued(job.id, self._poll_seconds()), peer, local)

    def _pull(self, pull: Pull, parcel: WaitingParcel, peer: Address, local: str | None, now: float) -> None:
        sender = network(peer.host)
        if wait := self.quotas.bytes.wait(sender, now):
            raise Refusal(RefusalReason.RATE, wait)
        tally = self.replies.tally
        before = tally.bytes_sent
        for index in pull.chunks:
            if data := parcel.data[index * CHUNK_BYTES : (index + 1) * CHUNK_BYTES]:
                self.replies.send(Chunk(parcel.tag, index, data), peer, local)
        self.quotas.bytes.spend(sender, tally.bytes_sent - before, now)
        if self.outbox.note_pull(parcel, now):
            tally.page_bytes += parcel.stands_for
            self.queue.wake()

    def _finish(self, job: Job | None, now: float) -> None:
        if job:
            self.outbox.remove(job.id)
            self.queue.discard(job)
            self.queue.wake()
            self._done[job.id] = now + _DONE_SECONDS
            if len(self._done) > _DONE_IDS:
                self._done.popitem(last=False)

    def _destination(self, message: Ask | Pull, peer: Address) -> Address | None:
        """A stranger cannot have even an announcement sent into our own network."""
        named = message.destination if isinstance(message, Ask) else None
        return named if named and (is_public(named.host) or self.access.trusts(peer.host)) else None

    def _poll_seconds(self) -> int:
        return _POLL_WHILE_OPEN if self.gate.is_open else _POLL_WHILE_CLOSED
