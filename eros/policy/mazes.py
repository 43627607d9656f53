"""Mazes: the many views that an application has of each of its pages, such as edit forms and diffs."""

from fnmatch import fnmatchcase
from typing import Annotated
from urllib.parse import unquote

from msgspec import Struct

from eros.core import urls
from eros.core.option_types import Option, flag


class MazeOptions(Struct, frozen=True):
    maze: Annotated[
        tuple[str, ...], Option("Stay out of the URLs that match, as out of a maze.", "GLOB", repeats=True)
    ] = ()
    no_mazes: Annotated[bool, flag("Learn no mazes: read edit forms, diffs and sort orders too.")] = False

    def named(self, url: str) -> str | None:
        """The glob that covers the URL. It matches the URL, its target or its path, or a folder above."""
        if not self.maze:
            return None
        parts = urls.target(url), urls.path(url)
        spellings = {url, *parts, *(part[1:] for part in parts)}
        spellings |= set(map(unquote, spellings))
        for glob in self.maze:
            if any(fnmatchcase(each, form) for each in spellings for form in (glob, glob.rstrip("/") + "/*")):
                return glob
        return None
