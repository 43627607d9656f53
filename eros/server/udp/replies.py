"""Everything that the server sends, counted as it goes."""

from collections.abc import Callable
from dataclasses import dataclass

from eros.core.addresses import Address, parse_ip
from eros.protocol import line
from eros.protocol.messages import Ready, Refused, Reply, encode
from eros.server.status import Tally
from eros.server.udp.outbox import WaitingParcel
from eros.server.udp.queue import Job, Refusal


@dataclass(frozen=True)
class Replies:
    transmit: Callable[[bytes, Address, str | None], None]
    tally: Tally

    def send(self, reply: Reply | bytes, to: Address, local: str | None) -> None:
        data = reply if isinstance(reply, bytes) else encode(reply)
        self.tally.bytes_sent += len(data)
        self.transmit(data, to, local)

    def deliver(self, reply: Reply | bytes, to: Address, local: str | None) -> None:
        """To a destination, which the address that its sender asked may have no way to."""
        self.send(reply, to, local if local and _kind(local) == _kind(to.host) else None)

    def announce(
        self, parcel: WaitingParcel, peer: Address, destination: Address | None, local: str | None
    ) -> None:
        ready = Ready(parcel.job.id, parcel.tag, len(parcel.data))
        self.send(ready, peer, local)
        if destination and destination != peer:
            self.deliver(ready, destination, local)

    def refuse(self, id: str, refusal: Refusal, to: Address, local: str | None) -> None:
        self.tally.refusals[refusal.reason] += 1
        self.send(Refused(id, refusal.reason, refusal.retry_after), to, local)

    def refuse_job(self, job: Job, refusal: Refusal) -> None:
        if job.is_line and job.destination:
            self.tally.refusals[refusal.reason] += 1
            advice = f": ask again in {refusal.retry_after} s" if refusal.retry_after else ""
            self.deliver(line.error(refusal.reason + advice), job.destination, job.local)
        else:
            self.refuse(job.id, refusal, job.peer, job.local)


def _kind(host: str) -> tuple[int, bool]:
    address = parse_ip(host)
    return address.version, address.is_loopback
