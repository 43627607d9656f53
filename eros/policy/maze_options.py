"""What the user says about mazes, and the words in which a URL is refused as lying in one."""

from fnmatch import fnmatchcase
from typing import Annotated
from urllib.parse import unquote

from msgspec import Struct

from eros.core import urls
from eros.core.option_types import Option, flag

# Every reason for avoiding a URL begins with this.
MAZE = "maze: "
LEARNT = MAZE + "pages like "
BY_SERVER = MAZE + "the site's EROS server says to avoid it"


def _glob(text: str) -> str:
    if not text.strip():
        raise ValueError("an empty glob would make a maze of the whole site")
    return text


class MazeOptions(Struct, frozen=True):
    maze: Annotated[
        tuple[str, ...],
        Option("Stay out of the URLs that match, as out of a maze.", "GLOB", _glob, repeats=True),
    ] = ()
    no_mazes: Annotated[bool, flag("Learn no mazes: read edit forms, diffs and sort orders too.")] = False

    def refusal(self, url: str) -> str | None:
        """A glob may match the URL, its target or its path, or a folder above."""
        if not self.maze:
            return None
        parts = urls.target(url), urls.path(url)
        spellings = {url, *parts, *(part[1:] for part in parts)}
        spellings |= set(map(unquote, spellings))
        for glob in self.maze:
            if any(fnmatchcase(each, form) for each in spellings for form in (glob, glob.rstrip("/") + "/*")):
                return f"{MAZE}it matches --maze {glob}"
        return None
