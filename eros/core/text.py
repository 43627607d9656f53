"""Text on its way from people's files, and to their terminals."""

import re
from datetime import UTC, datetime

from w3lib.encoding import html_to_unicode

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_BEFORE_PASSWORD = re.compile(r"(?<!mailto):(?!//|\s)")


def decode_saved(data: bytes) -> str:
    """The text of a file that a person saved, in whatever encoding their editor chose."""
    return html_to_unicode(None, data)[1]


def printable(text: str) -> str:
    """One line that cannot steer a terminal or forge a log entry."""
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text)


def hide_password(text: str) -> str:
    """For what was typed and refused. Its syntax is unknown, so all from a colon to the last @ goes."""
    before, _, after = text.rpartition("@")
    if not (colon := _BEFORE_PASSWORD.search(before)):
        return text
    is_well_formed = re.search(r"://[^/?#]*$", before)  # Otherwise the password may be the fault.
    return f"{before[: colon.start()]}{'' if is_well_formed else ':***'}@{after}"


def quoted(typed: str, most: int = 200) -> str:
    """What was typed, for an error message."""
    return repr(hide_password(typed)[:most])


def amount(size: float) -> str:
    """A number of bytes, for people."""
    for unit in ("B", "kB", "MB", "GB"):
        if size < 999.5:
            return f"{size:.{1 if size < 100 and unit != 'B' else 0}f} {unit}"
        size /= 1000
    return f"{size:.1f} TB"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def moment(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S} UTC"
