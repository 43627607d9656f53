"""What is checked: which URLs are its own, which are left alone, and what the report calls them."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import quote, unquote

from eros.core import urls
from eros.core.errors import UsageError
from eros.policy.rules import first_match
from eros.policy.scope import ScopeName, Start
from eros.server.walk.files import INDEXES

_PAGE_ENDINGS = (".html", ".htm", ".xhtml")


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

    def may_ask(self, url: str) -> bool:
        return not self.ignores(url) and (not self.offline or self.owns(url))

    def name(self, url: str) -> str:
        return urls.without_credentials(url)


@dataclass(frozen=True, kw_only=True)
class BuiltSite(CheckTarget):
    """A folder, as it would be once deployed at `url`, which ends in a slash."""

    root: Path
    url: str = "http://folder.invalid/"
    clean_urls: bool = False

    def starts(self) -> list[Start]:
        """Every page, whether or not a link leads to it."""
        if not (pages := [self.url + quote(path, safe="/!$&'()*+,;=:@[]") for path in self._pages()]):
            raise UsageError(f"there is no HTML file in {self.root}")
        return [Start(url) for url in (self.url, *pages) if not self.ignores(url)]

    def owns(self, url: str) -> bool:
        return self.path(url) is not None

    def path(self, url: str) -> str | None:
        """What follows the folder's URL, without a query; None if it is not in the folder."""
        whole, base = urls.key(urls.tidy(urls.without_fragment(url))).partition("?")[0], urls.key(self.url)
        return whole[len(base) :] if (whole + "/").startswith(base) else None

    def ignores(self, url: str) -> bool:
        return super().ignores(url) or any(fnmatchcase(self.name(url), glob) for glob in self.ignore)

    def name(self, url: str) -> str:
        """The file, as the user would type it."""
        if (path := self.path(url)) is None:
            return super().name(url)
        typed = "" if self.root == Path() else os.path.join(self.root, "")
        _, mark, fragment = url.partition("#")
        name = typed + unquote(path + self.completion(path)) + mark + unquote(fragment)
        return os.fsencode(name).decode(errors="replace") or "."

    def completion(self, path: str) -> str:
        """What a web server adds to a path to find its file."""
        endings = INDEXES if path[-1:] in ("", "/") else ("", ".html") if self.clean_urls else ()
        return next((each for each in endings if os.path.isfile(f"{self.root}/{unquote(path)}{each}")), "")

    def _pages(self) -> Iterator[bytes]:
        def fail(error: OSError) -> None:
            raise UsageError(f"cannot read {error.filename}: {error.strerror}")

        for parent, folders, names in os.walk(self.root, onerror=fail):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            for name in sorted(names):
                if name.lower().endswith(_PAGE_ENDINGS) and not name.startswith("."):
                    path = os.path.relpath(os.path.join(parent, name), self.root)
                    yield os.fsencode(path.removesuffix(name) if name == INDEXES[0] else path)


def _site(url: str) -> str:
    return urls.origin(url).partition("//")[2].removeprefix("www.")
