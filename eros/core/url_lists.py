"""Lists of URLs as people save them: one a line, or a column of a spreadsheet."""

import re
from collections.abc import Iterator
from io import StringIO

from eros.core import urls
from eros.core.errors import UsageError
from eros.core.limits import MIB
from eros.core.text import decode_saved, printable

# Room for a million long URLs.
LIST_BYTES = 256 * MIB

# A spreadsheet's title and headings take no more lines than this.
_HEADING_LINES = 10

_ADDRESS = re.compile(
    r"""https?://.+
      | (//)?(([\w-]+\.)+[^\W\d_][\w-]+\.? | \d+(\.\d+){3} | \[[\da-f:.]+\] | localhost | [\w-]+(?=:\d))
        (:\d+)?([/?\#].*)?""",
    re.IGNORECASE | re.VERBOSE,
)
_HEADING = re.compile(
    r"(\w+ )?(url|uri|link|address|(web ?)?(site|page)|domain|host|loc|seed)(e?s)?:?", re.IGNORECASE
)
_REMARK = re.compile(r"\s+#(\s.*)?$")
_WRAPPING = ' \t\xa0\u200b\ufeff"<>“”‘’'


def read_urls(data: bytes, name: str) -> list[str]:
    """The URLs of a list, in order. `name` stands for the file in errors."""
    if len(data) > LIST_BYTES:
        raise UsageError(
            f"{printable(name)} is larger than the {LIST_BYTES // MIB} MiB allowed in a list of URLs"
        )
    found = []
    for number, cell in _entries(decode_saved(data)):
        try:
            if not _ADDRESS.fullmatch(cell):
                raise UsageError(f"{urls.without_credentials(cell)[:200]!r} is not an http or https URL")
            found.append(urls.typed(cell))
        except UsageError as error:
            raise UsageError(f"{printable(name)}, line {number}: {error}") from None
    return found


def _entries(text: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(StringIO(text, newline=None), 1):
        if (cell := _REMARK.sub("", line.strip()).strip(_WRAPPING)) and not cell.startswith("#"):
            yield number, cell
