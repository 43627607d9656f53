"""What a robot asks of a server: the body of an ASK."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from eros.core import options as summary
from eros.core.errors import UsageError
from eros.core.limits import KEYWORDS
from eros.core.options import SummaryOptions
from eros.core.robots import ROBOT
from eros.core.urls import origin, resolve, without_anchor
from eros.protocol.fields import Fields, Malformed, write_fields
from eros.protocol.messages import KEY

_USUAL = SummaryOptions()
_ENCODINGS = ("zstd", "gzip")
CURSOR = "[!-~]{1,128}"
_ROBOT = "[A-Za-z0-9._-]{1,64}"
_TARGET = "/[ -~]*"

# What a datagram has left beside the longest head that an ASK can have, and the cost of a seal in it.
_BODY_BYTES = 1050
_SEAL_BYTES = 49 + 55 + 48  # the Key and Reply-Key lines, and HPKE's own


class Request(Struct, frozen=True, omit_defaults=True):
    """Either `urls`, or the feed of all under `prefix` since `cursor`.

    `site` is an origin. `urls` and `prefix` are absolute and on that site; the wire carries their paths.
    """

    site: str
    robot: str = ROBOT
    options: SummaryOptions = _USUAL
    encodings: tuple[str, ...] = _ENCODINGS
    urls: tuple[str, ...] = ()
    prefix: str | None = None
    cursor: str | None = None
    reply_key: str | None = None

    def encode(self) -> bytes:
        usual = _option_fields(_USUAL)
        return write_fields(
            [
                ("Site", self.site),
                ("Robot", self.robot),
                *(field for field in _option_fields(self.options) if field not in usual),
                ("Accept", ",".join(name for name in self.encodings if name != "gzip") or None),
                ("Reply-Key", self.reply_key),
                ("Prefix", self.prefix and self._target(self.prefix)),
                ("Cursor", self.cursor),
                *(("URL", self._target(url)) for url in self.urls),
            ]
        )

    @classmethod
    def decode(cls, body: bytes) -> "Request":
        """Raises Malformed. The URLs come out WHATWG-serialized, whatever their spelling."""
        fields = Fields(body)
        site = origin(_serialized(fields.required("Site")))
        urls = tuple(_serialized(site + target) for target in fields.every("URL", _TARGET))
        prefix = fields.optional("Prefix", _TARGET)
        if bool(urls) == bool(prefix):
            raise Malformed("a request has either URL lines or a Prefix")
        accepted = {"gzip", *(fields.optional("Accept") or "").replace(",", " ").split()}
        kind = fields.optional("Data-Type") or fields.optional("Type")
        options = read_options(kind, *map(fields.optional, ("Keywords", "Words", "Parts", "Date")))
        return cls(
            site=site,
            robot=fields.required("Robot", _ROBOT),
            options=replace(options, markdown=fields.optional("Markdown", "yes|no") == "yes"),
            encodings=tuple(name for name in _ENCODINGS if name in accepted),
            urls=urls,
            prefix=prefix and site + prefix,
            cursor=fields.optional("Cursor", CURSOR),
            reply_key=fields.optional("Reply-Key", KEY),
        )

    def is_honoured_by(self, options: SummaryOptions) -> bool:
        """A server that does not know the part `data` may give the document instead."""
        asked = self.decode(self.encode()).options
        known = tuple(part for part in asked.parts if part != "data")
        return options == asked or (
            "data" in asked.parts and options == replace(asked, type="T", parts=known)
        )

    def room(self, sealed: bool) -> int:
        """How many more bytes would fit in its datagram; negative if it is too large as it is."""
        return _BODY_BYTES - sealed * _SEAL_BYTES - len(replace(self, reply_key=None).encode())

    def _target(self, url: str) -> str:
        if not url.startswith(self.site + "/"):
            raise ValueError(f"{url!r} is not on {self.site}")
        return url[len(self.site) :]


def batches(request: Request, urls: Iterable[str], sealed: bool) -> tuple[list[tuple[str, ...]], list[str]]:
    """Groups of URLs that each fit a datagram as this request's `urls`; and the URLs too long for any."""
    room = replace(request, urls=()).room(sealed)
    groups: list[list[str]] = []
    too_long = []
    left = 0
    for url in urls:
        size = len("URL: \n") + len(url) - len(request.site)
        if size > room:
            too_long.append(url)
            continue
        if size > left:
            groups.append([])
            left = room
        groups[-1].append(url)
        left -= size
    return [tuple(group) for group in groups], too_long


def _serialized(text: str) -> str:
    if (url := resolve(text, text)) is None:
        raise Malformed("a request names something that is not an http or https URL")
    return without_anchor(url)


def _option_fields(options: SummaryOptions) -> list[tuple[str, object]]:
    # A server that knows neither the part nor Data-Type then sends the document, which holds the data.
    wants_data = "data" in options.parts
    return [
        ("Type", "T" if wants_data else options.type),
        ("Data-Type", options.type if wants_data else None),
        ("Keywords", options.keywords),
        ("Words", "all" if options.words is None else options.words),
        ("Parts", ",".join(options.parts) or "none"),
        ("Markdown", "yes" if options.markdown else "no"),
        ("Date", options.date and options.date.isoformat()),
    ]


def read_options(
    type: str | None, keywords: str | None, words: str | None, parts: str | None, date: str | None = None
) -> SummaryOptions:
    """From their values as the wire has them; None is one left out. Raises Malformed."""
    try:
        return SummaryOptions(
            type=summary.parse_type(type or _USUAL.type),
            keywords=min(summary.parse_count(keywords), KEYWORDS) if keywords else _USUAL.keywords,
            words=summary.parse_words(words or "all"),
            parts=_USUAL.parts if parts is None else summary.parse_parts(parts, strict=False),
            date=summary.parse_date(date) if date else None,
        )
    except UsageError as error:
        raise Malformed(str(error)) from None
