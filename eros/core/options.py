"""What a robot wants to know of each page."""

import re
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from msgspec import Struct
from msgspec.structs import asdict, replace

from eros.core.errors import UsageError
from eros.core.fields import Field, check_fields, parse_field
from eros.core.limits import KEYWORDS
from eros.core.option_types import Option, choice, flag, whole
from eros.core.usage import PURPOSES

SummaryType = Literal["L", "C", "A", "T"]

PARTS = ("title", "bold", "italic", "h1", "h2", "h3", "meta", "anchors", "ids", "assets", "data")
INVENTORY_PARTS = frozenset({"anchors", "ids", "assets", "data"})
_DEFAULT_PARTS = ("title", "h1", "h2", "h3", "meta")
_ALIASES = {
    "00": "title",
    "01": "bold",
    "02": "italic",
    "03": "h1",
    "04": "h2",
    "05": "h3",
    "10": "meta",
    "11": "anchors",
    "links": "anchors",
}


def parse_parts(text: str, *, strict: bool = True) -> tuple[str, ...]:
    """Reads names, or two-digit codes run together. An unknown part is an error only if `strict`."""
    given = re.findall(r"\d\d?|[^\s,]+", text.lower())
    names = {_ALIASES.get(part, part) for part in given}
    if strict and (unknown := names - {*PARTS, "none"}):
        raise UsageError(f"no such part: {min(unknown)!r} (there are {', '.join(PARTS)})")
    return tuple(part for part in PARTS if part in names)


def parse_count(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text):
        raise UsageError(f"{text!r} is not a count")
    return int(text)


def parse_words(text: str) -> int | None:
    return None if text.lower() == "all" else parse_count(text)


def parse_type(text: str) -> SummaryType:
    match text.upper():
        case "L" | "C" | "A" | "T" as known:
            return known
    raise UsageError(f"{text!r} is not a summary type (L, C, A or T)")


def parse_date(text: str) -> datetime:
    """Reads ISO 8601; a time without a zone is in UTC."""
    try:
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        raise UsageError(f"{text!r} is not an ISO 8601 date, such as 2026-01-31") from None


class SummaryOptions(Struct, frozen=True):
    """`words` is None for the whole text. With a `date`, a page not modified since gets a notice alone."""

    type: Annotated[
        SummaryType,
        Option("L links, C content, A both, T also the document byte for byte.", "L|C|A|T", parse_type),
    ] = "A"
    keywords: Annotated[int, whole(f"How many keywords, up to {KEYWORDS}.", KEYWORDS, 0)] = 20
    words: Annotated[
        int | None, Option("How many opening words.", "N|all", parse_words, show=lambda _: "all")
    ] = None
    parts: Annotated[
        tuple[str, ...], Option(f"Any of {', '.join(PARTS)}.", "LIST", parse_parts, show=",".join)
    ] = _DEFAULT_PARTS
    markdown: Annotated[bool, flag("Also the main content as Markdown.", negatable=True)] = False
    date: Annotated[
        datetime | None, Option("Only say so if a page has not changed since.", "ISO8601", parse_date)
    ] = None


def with_data(options: SummaryOptions, fields: Iterable[Field]) -> SummaryOptions:
    """With the part `data`, if any of these fields comes from it."""
    is_missing = "data" not in options.parts and any(field.path for field in fields)
    return replace(options, parts=(*options.parts, "data")) if is_missing else options


def _css(text: str) -> str | None:
    return text or None


class Selectors(Struct, frozen=True):
    """CSS that overrules the choice of a page's main content."""

    select: Annotated[str | None, Option("The main content of a page.", "CSS", _css)] = None
    drop: Annotated[str | None, Option("Parts to leave out of the main content.", "CSS", _css)] = None

    def __bool__(self) -> bool:
        return bool(self.select or self.drop)


class RecordOptions(Struct, frozen=True):
    """What the crawl's records hold. It is the same for all of them, so it is stored."""

    summary: SummaryOptions = SummaryOptions()
    selectors: Selectors = Selectors()
    assets: Annotated[bool, flag("With --type T, also fetch images and styles.", negatable=True)] = False
    field: Annotated[
        tuple[Field, ...],
        Option(
            "A value to take from each page: css:SELECTOR[@ATTRIBUTE] or data:Type.property.",
            "NAME=SOURCE",
            parse_field,
            repeats=True,
            joins=True,
        ),
    ] = ()
    purpose: Annotated[
        str | None, choice("Keep no content of pages whose site says no to this use.", PURPOSES)
    ] = None

    def __post_init__(self) -> None:
        check_fields(self.field)

    def choices(self) -> dict[str, Any]:
        """By the names of the options."""
        own = {"assets": self.assets, "field": self.field, "purpose": self.purpose}
        return asdict(self.summary) | asdict(self.selectors) | own

    def given(self, choices: Mapping[str, Any]) -> "RecordOptions":
        def chosen(part: Struct) -> dict[str, Any]:
            return {name: choices[name] for name in part.__struct_fields__ if name in choices}

        return RecordOptions(
            replace(self.summary, **chosen(self.summary)),
            replace(self.selectors, **chosen(self.selectors)),
            choices.get("assets", self.assets),
            choices.get("field", self.field),
            choices.get("purpose", self.purpose),
        )
