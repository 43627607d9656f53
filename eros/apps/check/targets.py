"""What is checked: which URLs are its own, which are left alone, and what the report calls them."""

import os
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from urllib.parse import quote, unquote, unquote_to_bytes

from eros.apps.check.folders import walk
from eros.core import urls
from eros.core.errors import UsageError
from eros.policy.rules import first_match
from eros.policy.scope import ScopeName, Start
from eros.server.walk.files import INDEXES
from eros.summary.kinds import CSS, HTML, MARKDOWN, XML

NOWHERE = "http://folder.invalid/"
ON_DISK = "http://disk.invalid/"

_KINDS = {
    **dict.fromkeys([".html", ".htm", ".xhtml"], HTML),
    **dict.fromkeys([".md", ".markdown", ".mdown", ".mkd", ".mdx"], MARKDOWN),
    **dict.fromkeys([".xml", ".rss", ".atom"], XML),
    ".css": CSS,
}
_READMES = "README.md", "readme.md", "Readme.md", "index.md"


@dataclass(frozen=True, kw_only=True)
class CheckTarget:
    """The site at `url`; without one, whatever a store holds."""

    url: str | None = None
    scope: ScopeName = "prefix"
    scheme_typed: bool = True
    ignore: tuple[str, ...] = ()
    offline: bool = False

    def starts(self) -> list[Start]:
        return [Start(self.url, self.scope, self.scheme_typed)] if self.url else []

    def owns(self, url: str) -> bool:
        """A site may answer by http and https, with and without www."""
        return self.url is None or _site(url) == _site(self.url)

    def ignores(self, url: str) -> bool:
        return bool(self.ignore and first_match(url, self.ignore))

    def ignores_written(self, text: str) -> bool:
        return any(fnmatchcase(text, glob) for glob in self.ignore)

    def may_ask(self, url: str) -> bool:
        return not self.ignores(url) and (not self.offline or self.owns(url))

    def name(self, url: str) -> str:
        return urls.without_credentials(url)


@dataclass(frozen=True, kw_only=True)
class BuiltSite(CheckTarget):
    """A folder, as it would be once deployed at `url`, which ends in a slash.

    One that `is_source` is seen as on a code forge, where a link may name any folder.
    """

    root: Path
    url: str = NOWHERE
    clean_urls: bool = False
    is_source: bool = False

    def starts(self) -> list[Start]:
        """Every page, whether or not a link leads to it."""
        if not (pages := [self.url_of(file) for file in walk(self.root) if kind_of(file) == HTML]):
            raise UsageError(f"there is no HTML file in {self.root}")
        pages = [urls.folder(url) if url.endswith(f"/{INDEXES[0]}") else url for url in pages]
        return [Start(url) for url in (self.url, *pages) if not self.ignores(url)]

    def owns(self, url: str) -> bool:
        return url.startswith(ON_DISK) or self.path(url) is not None

    def path(self, url: str) -> str | None:
        """What follows the folder's URL, without a query; None if it is not in the folder."""
        whole, base = urls.key(urls.tidy(urls.without_fragment(url))).partition("?")[0], urls.key(self.url)
        return whole[len(base) :] if (whole + "/").startswith(base) else None

    def place(self, url: str) -> str | None:
        """The absolute path that a URL spells, whatever is there."""
        if url.startswith(ON_DISK):
            return _unquoted(urls.path(url))
        return None if (path := self.path(url)) is None else self._folder + _unquoted(path)

    def completion(self, place: str) -> str:
        """What a web server adds to a path to find its file."""
        if self.is_source and os.path.isdir(place):
            endings = [f"{'/' * (place[-1] != '/')}{name}" for name in _READMES]
        else:
            endings = [*INDEXES] if place.endswith("/") else ["", ".html", ".md"] * self.clean_urls
        return next((each for each in endings if os.path.isfile(place + each)), "")

    def url_of(self, file: str) -> str:
        return self.url + _quoted(file.removeprefix(self._folder)) if self.holds(file) else on_disk(file)

    def holds(self, file: str) -> bool:
        return file.startswith(self._folder)

    def ignores(self, url: str) -> bool:
        return super().ignores(url) or bool(self.ignore and self.ignores_written(self.name(url)))

    def name(self, url: str) -> str:
        """The file, as the user would type it."""
        if (place := self.place(url)) is None:
            return super().name(url)
        file = place + self.completion(place)
        if not self.root.is_absolute():
            file = os.path.relpath(file) + "/" * file.endswith("/")
        _, mark, fragment = url.partition("#")
        return os.fsencode(file).decode(errors="replace") + mark + unquote(fragment)

    @cached_property
    def _folder(self) -> str:
        return os.path.join(os.path.abspath(self.root), "")


def on_disk(file: str) -> str:
    """A URL for a file that may lie outside any site, so that one set of rules resolves all links."""
    return ON_DISK + _quoted(file[1:])


def kind_of(file: str) -> str | None:
    return _KINDS.get(os.path.splitext(file)[1].lower())


def _quoted(path: str) -> str:
    return quote(os.fsencode(path), safe="/!$&'()*+,;=:@[]")


def _unquoted(path: str) -> str:
    """An escaped slash is part of a name, and so leads to no other folder."""
    return os.fsdecode(unquote_to_bytes(re.sub("(?i)%(?=2f)", "%25", path)))


def _site(url: str) -> str:
    return urls.origin(url).partition("//")[2].removeprefix("www.")
