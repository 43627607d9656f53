"""A robot's place in the feed. The robot holds it, so it may be forged: that misleads only its holder."""

import re
from hashlib import blake2b

import msgspec
from msgspec import Struct

_FORM = re.compile(r"(\w{1,32})\.(\w{1,32})\.(\d{1,15})\.(\d{1,15})(?:\.(\d{1,2})\.(\d{1,15}))?", re.ASCII)


class Cursor(Struct, frozen=True):
    """The robot has every change up to `change`, and needs no word of what was withdrawn up to `floor`.

    While more is to come, `parcels` counts those that it has had since it first asked, at `asked_at`.
    """

    epoch: str
    view: str
    change: int
    floor: int = 0
    parcels: int = 0
    asked_at: float | None = None

    def __str__(self) -> str:
        place = f"{self.epoch}.{self.view}.{self.change}.{self.floor}"
        return place if self.asked_at is None else f"{place}.{self.parcels}.{int(self.asked_at * 1000)}"

    @classmethod
    def parse(cls, text: str) -> "Cursor | None":
        if not (form := _FORM.fullmatch(text)):
            return None
        epoch, view, change, floor, parcels, asked = form.groups()
        asked_at = int(asked) / 1000 if asked else None
        return cls(epoch, view, int(change), int(floor), int(parcels or 0), asked_at)


def view_of(*facts: object) -> str:
    """A name for all that decides what a feed holds, apart from the pages."""
    return blake2b(msgspec.json.encode(facts), digest_size=8).hexdigest()
