"""A request that the server has taken on."""

from dataclasses import dataclass, field

from eros.core.addresses import Address, network
from eros.protocol import line
from eros.protocol.messages import RefusalReason
from eros.protocol.requests import Request


class Refusal(Exception):
    """A request is turned away. With no `retry_after`, waiting will not help."""

    def __init__(self, reason: RefusalReason, retry_after: float | None = None) -> None:
        self.reason = reason
        self.retry_after = retry_after


@dataclass(eq=False, slots=True)
class Job:
    """`body` stays as text, which is a tenth the size of what it parses to."""

    id: str
    body: bytes
    peer: Address
    local: str | None
    destination: Address | None
    asked_at: float
    failures: int = 0
    sender: str = field(init=False)

    def __post_init__(self) -> None:
        self.sender = network(self.peer.host)

    @property
    def is_line(self) -> bool:
        return line.is_line(self.body)

    def request(self, site: str) -> Request:
        """Raises Malformed, or Refusal."""
        request = line.parse(self.body, site) if self.is_line else Request.decode(self.body)
        if request.site != site:
            raise Refusal(RefusalReason.SITE)
        return request
