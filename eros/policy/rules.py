"""What a run leaves out, among the URLs that are in scope."""

from fnmatch import fnmatchcase
from typing import Annotated
from urllib.parse import unquote

from msgspec import Struct

from eros.core import urls
from eros.core.option_types import Option, flag, whole
from eros.policy.maze_options import MazeOptions
from eros.policy.traps import trapped

# Browsers give up after as many.
REDIRECTS = 20

# Never a document that we read, so not worth a request.
SKIPPED_EXTENSIONS = tuple(
    """apng avif bmp gif heic ico jpeg jpg png psd svg tif tiff webp
    aac avi flac flv m4a m4v mkv mov mp3 mp4 mpeg mpg ogg ogv opus wav webm wma wmv
    7z apk bin bz2 deb dmg exe gz img iso jar msi rar rpm tar tgz whl xz zip zst
    css eot js map mjs otf ttf wasm woff woff2""".split()  # noqa: SIM905
)


def _extensions(text: str) -> tuple[str, ...]:
    words = [word.lstrip(".") for word in text.lower().replace(",", " ").split() if word != "none"]
    return tuple(each for word in words for each in (SKIPPED_EXTENSIONS if word == "usual" else [word]))


class Rules(Struct, frozen=True):
    """A glob is held against the whole URL, and its path and query with or without the first slash."""

    depth: Annotated[int | None, whole("The most clicks from a start URL.", least=0)] = None
    skip_dynamic: Annotated[bool, flag("Follow no links that have a query.")] = False
    extensions: Annotated[
        tuple[str, ...],
        Option(
            "Endings not worth a request: `usual` is images, media, archives, styles and scripts.",
            "LIST|none",
            _extensions,
            name="skip_extensions",
            show=lambda _: "usual",
        ),
    ] = SKIPPED_EXTENSIONS
    include: Annotated[tuple[str, ...], Option("Follow only links that match.", "GLOB", repeats=True)] = ()
    exclude: Annotated[tuple[str, ...], Option("Follow no links that match.", "GLOB", repeats=True)] = ()
    mazes: MazeOptions = MazeOptions()

    def refusal(self, url: str, depth: int | None) -> str | None:
        """Why a linked page is not to be fetched."""
        if reason := self.too_deep(depth):
            return reason
        if (extension := urls.extension(url)) in self.extensions and not _names_a_page(url):
            return f"skipped by its extension, .{extension}"
        if self.skip_dynamic and "?" in url:
            return "has a query, and --skip-dynamic is on"
        if self.include and not first_match(url, self.include):
            return "matches no --include"
        return self.exclusion(url) or self.mazes.refusal(url) or trapped(url)

    def too_deep(self, depth: int | None) -> str | None:
        is_past = self.depth is not None and depth is not None and depth > self.depth
        return f"deeper than --depth {self.depth}" if is_past else None

    def exclusion(self, url: str) -> str | None:
        glob = self.exclude and first_match(url, self.exclude)
        return f"matches --exclude {glob}" if glob else None


def first_match(url: str, globs: tuple[str, ...]) -> str | None:
    target = urls.target(url)
    spellings = {url, target, target[1:]}
    spellings |= set(map(unquote, spellings))
    return next((glob for glob in globs if any(fnmatchcase(each, glob) for each in spellings)), None)


def _names_a_page(url: str) -> bool:
    """Wikis and tag lists name pages after their subjects: /wiki/File:Cat.png, /tag/node.js.

    A packed sitemap leads to pages.
    """
    folder, _, name = urls.path(url).rpartition("/")
    return ":" in name or name.endswith(".xml.gz") or folder.endswith(("/wiki", "/tag", "/tags"))
