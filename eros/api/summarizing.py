"""`eros.summarize`."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Mapping
from typing import Literal

from msgspec.structs import replace

from eros import summary
from eros.api.keywords import call, typed_url
from eros.core import urls
from eros.core.errors import ErosError, UsageError
from eros.core.limits import DOCUMENT_BYTES, MIB
from eros.core.options import RecordOptions, SummaryType
from eros.core.records import Record
from eros.core.responses import Response


def summarize(
    data: bytes | str,
    url: str,
    *,
    content_type: str | None = None,
    type: SummaryType | None = None,
    keywords: int | None = None,
    words: int | Literal["all"] | None = None,
    parts: str | Iterable[str] | None = None,
    markdown: bool | None = None,
    select: str | None = None,
    drop: str | None = None,
    field: Mapping[str, str] | str | Iterable[str] | None = None,
) -> Record:
    """The record that a crawl would make of this document, had it come from `url`. Nothing is fetched.

    `content_type` is its Content-Type header; without one, the URL's ending decides, or else it is HTML.
    The other keywords are the summary options of `eros crawl`. Raises ErosError.
    """
    wanted = call(RecordOptions, locals())
    summary.check_selectors(wanted.selectors, wanted.field)
    url = urls.tidy(typed_url(url))
    content_type = content_type or summary.type_of_file(urls.path(url)) or "text/html"
    response = Response(url, 200, (("content-type", content_type),), _body(data))
    _, record = summary.summarize(response, wanted.summary, wanted.selectors, wanted.field)
    return replace(record, size=len(response.body) - len(BOM_UTF8)) if isinstance(data, str) else record


def _body(data: bytes | str) -> bytes:
    if not isinstance(data, str | bytes | bytearray | memoryview):
        raise UsageError(f"a document is bytes or str, not {type(data).__name__}")
    # A byte order mark overrules whatever charset the text was once in, and may still name.
    body = (
        data.removeprefix("\ufeff").encode("utf-8-sig", "replace") if isinstance(data, str) else bytes(data)
    )
    if len(body) > DOCUMENT_BYTES:
        raise ErosError(f"the document is larger than the {DOCUMENT_BYTES // MIB} MiB allowed")
    return body
