"""WARC 1.1. A response is written as the crawl kept it: without content codings and cookies."""

import re
from collections.abc import Iterable
from functools import partial
from http.client import responses
from io import BytesIO
from pathlib import Path
from typing import Any

from eros import __version__
from eros.apps.export.output import is_zipped, stream
from eros.core.extras import require
from eros.core.records import Record
from eros.core.responses import BODY_DIGESTS, as_sent
from eros.core.usage import as_statement

_FRAMING = frozenset({"content-length", "content-encoding", "transfer-encoding"})
_METADATA = {"record_type": "metadata", "warc_content_type": "application/json"}
_BREAKS = re.compile(rb"[\0\r\n]")


def write_warc(records: Iterable[Record], out: Path | None) -> None:
    require("warc", "warcio")
    from warcio.warcwriter import WARCWriter  # type: ignore[import-untyped]

    with stream(out) as file:
        writer = WARCWriter(file, gzip=is_zipped(out), warc_version="1.1")
        about = {"software": f"eros/{__version__}", "format": "WARC File Format 1.1", "robots": "obey"}
        writer.write_record(writer.create_warcinfo_record(out.name if out else "", about))
        for record in records:
            if not record.fetched_at:
                continue
            # Where the response was not kept, none is made up.
            data, details = _response(record) if record.has_body else (record.as_line(), _METADATA)
            fields = {"WARC-Date": record.fetched_at.strftime("%Y-%m-%dT%H:%M:%SZ")}
            if usage := as_statement(record.usage):
                fields["Content-Usage"] = usage
            details = {**details, "payload": BytesIO(data), "length": len(data), "warc_headers_dict": fields}
            writer.write_record(writer.create_warc_record(record.url, **details))


def _response(record: Record) -> tuple[bytes, dict[str, Any]]:
    from warcio.statusandheaders import StatusAndHeaders  # type: ignore[import-untyped]

    body, status, held = record.body or b"", record.status or 200, record.headers or ()
    length = "content-length", str(len(body))
    # A body that was decompressed, rendered or left out has lost the length that the site gave it.
    untrue = _FRAMING if length in held else _FRAMING | BODY_DIGESTS
    headers = [
        (name, _BREAKS.sub(b" ", value).decode("latin-1"))
        for name, value in as_sent(held)
        if name not in untrue and name.isascii() and name.isprintable()
    ]
    head = StatusAndHeaders(
        f"{status} {responses.get(status, 'Unknown')}", [*headers, length], protocol="HTTP/1.1"
    )
    # warcio would escape the whole of a value that is not ASCII, even the slashes of a URL.
    head.to_ascii_bytes = partial(head.to_bytes, encoding="latin-1")
    return body, {"record_type": "response", "http_headers": head}
