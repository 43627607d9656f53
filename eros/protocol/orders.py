"""One request as its asker knows it: what to send, what can become of it, and how to read its parcel."""

from enum import Enum

from msgspec import Struct
from msgspec.structs import replace

from eros.core.addresses import Address
from eros.core.errors import ErosError
from eros.protocol import seal
from eros.protocol.fields import Malformed
from eros.protocol.messages import RefusalReason, new_id
from eros.protocol.parcel import Parcel, unpack
from eros.protocol.requests import Request


class Progress(Enum):
    QUEUED = "queued"
    RECEIVING = "receiving"


class AskFailed(ErosError):
    """No parcel will come, however long we wait."""


class Unreachable(AskFailed):
    """The server is silent, or what it sends is of no use."""


class UnknownKey(AskFailed):
    """The server has another key by now: its robots.txt will say which."""


class AskRefused(AskFailed):
    def __init__(self, server: Address, reason: str) -> None:
        super().__init__(f"the EROS server at {server} refuses the request: {reason}")
        self.reason = reason


class Order(Struct, frozen=True):
    """All that it takes to ask for a parcel and to read it, after a restart or on another machine."""

    id: str
    server: Address
    key: str | None
    request: Request

    @classmethod
    def new(cls, server: Address, key: str | None, request: Request) -> "Order":
        return cls(new_id(), server, key, replace(request, reply_key=seal.new_reply_key() if key else None))

    def body(self) -> bytes:
        """What its ASK carries. Raises AskFailed."""
        if self.request.room(sealed=self.key is not None) < 0:
            raise AskFailed("the request does not fit in a datagram")
        text = self.request.encode()
        try:
            return text if self.key is None else seal.seal_request(text, self.key, self.id)
        except Malformed as error:
            raise UnknownKey(str(error)) from None

    def refusal(self, reason: str) -> AskFailed:
        if reason == RefusalReason.KEY:
            return UnknownKey(f"the EROS server at {self.server} does not know the key")
        return AskRefused(self.server, reason)

    def read(self, data: bytes) -> Parcel:
        """Raises Malformed; or AskFailed, if it is sound but is not what was asked for."""
        if reply_key := self.request.reply_key:
            data = seal.open_parcel(data, reply_key, self.id)
        parcel = unpack(data, self.request.site)
        if self.request.prefix and not (parcel.head.cursor and parcel.head.end):
            raise Malformed("a parcel of the feed has no cursor or no end")
        if not self.request.is_honoured_by(parcel.head.options):
            raise AskFailed(f"the EROS server at {self.server} does not honour the summary options")
        return parcel
