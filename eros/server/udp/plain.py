"""The answer to a one-line request. A worker makes it, since it unpacks and decodes a whole document."""

from eros.core.records import USE_HTTP, Record
from eros.protocol import line, parcel
from eros.protocol.requests import Request


def render(data: bytes, request: Request) -> list[bytes]:
    records = parcel.unpack(data, request.site).records
    return line.render(records[0] if records else Record(request.urls[0], verdict=USE_HTTP), request.options)
