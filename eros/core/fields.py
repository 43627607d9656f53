"""The values that a user wants of each page, as `--field` names them."""

import re
from collections.abc import Collection

from msgspec import Struct

from eros.core.errors import UsageError
from eros.core.text import quoted

_MOST_FIELDS = 100
_SOURCE_LENGTH = 1000

_NAME = re.compile(r"\w(?:[\w .-]{0,62}\w)?")
_CSS = re.compile(r"css:\s*(?P<selector>[^@].*?)(?:\s*(?<!\\)@(?P<attribute>[\w:.-]+))?", re.DOTALL)
_DATA = re.compile(r"data:\s*(?P<path>[^.\s]+(?:\.[^.\s]+)+)")


class Field(Struct, frozen=True, omit_defaults=True):
    """It has a CSS `selector`, or else a `path` in the structured data, which begins with a type."""

    name: str
    selector: str | None = None
    attribute: str | None = None
    path: tuple[str, ...] = ()

    def __str__(self) -> str:
        if self.selector:
            return f"{self.name}=css:{self.selector}" + (f"@{self.attribute}" if self.attribute else "")
        return f"{self.name}=data:{'.'.join(self.path)}"


def parse_field(text: str) -> tuple[Field, ...]:
    """One field; or none for an empty text, with which a crawl gives up its fields."""
    if not text:
        return ()
    name, _, source = map(str.strip, text.partition("="))
    if len(source) > _SOURCE_LENGTH:
        raise UsageError(f"a field's source may have {_SOURCE_LENGTH:,} characters")
    if not source.startswith(("css:", "data:")):
        raise UsageError(f"{quoted(text)} is not NAME=css:SELECTOR[@ATTRIBUTE] or NAME=data:Type.property")
    if not _NAME.fullmatch(name):
        raise UsageError(f"{quoted(name)} is not a name of 1 to 64 letters, digits, spaces, _, - and dots")
    if css := _CSS.fullmatch(source):
        return (Field(name, css["selector"], css["attribute"]),)
    if data := _DATA.fullmatch(source):
        return (Field(name, path=tuple(data["path"].split("."))),)
    example = "css:.price or css:img@src" if source.startswith("css:") else "data:Product.offers.price"
    raise UsageError(f"{quoted(source)} is not a source such as {example}")


def check_fields(fields: Collection[Field]) -> None:
    if len(fields) > _MOST_FIELDS:
        raise UsageError(f"there may be {_MOST_FIELDS} fields, not {len(fields):,}")
    names = [field.name for field in fields]
    if twice := [name for name in names if names.count(name) > 1]:
        raise UsageError(f"two fields are named {twice[0]!r}")
