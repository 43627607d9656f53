"""The folders and files that a user names: which files are read, and where their links start from."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from eros.apps.check.folders import repository, walk
from eros.apps.check.targets import NOWHERE, ON_DISK, BuiltSite, kind_of, on_disk
from eros.core import urls
from eros.core.errors import UsageError
from eros.summary.kinds import HTML, MARKDOWN


class InputFile(NamedTuple):
    """A file by its absolute path. `folder` is the named folder that it was found in, if any."""

    file: str
    site: BuiltSite
    folder: Path | None = None
    is_attachment: bool = False  # a text, a PDF or the like, that a page links to


@dataclass(frozen=True, kw_only=True)
class Inputs:
    paths: tuple[Path, ...]
    root_dir: Path | None = None
    base: str | None = None
    clean_urls: bool = False
    ignore: tuple[str, ...] = ()
    offline: bool = False

    def sources(self) -> Iterator[InputFile]:
        """Raises UsageError for a folder that has none."""
        folders = [*filter(Path.is_dir, self.paths)]
        for folder in folders:
            if not (files := [file for file in walk(folder) if kind_of(file) in (HTML, MARKDOWN)]):
                raise UsageError(f"there is no HTML file in {folder}, nor any Markdown")
            sites = {kind: self.site(folder, is_source=kind == MARKDOWN) for kind in (HTML, MARKDOWN)}
            yield from (InputFile(file, sites[kind_of(file) or HTML], folder) for file in files)
        alone = [path for path in self.paths if path not in folders]
        pages = [path for path in alone if kind_of(path.name) == HTML] or alone
        shared = folders[0] if folders and self.base else _common_folder(pages)
        for path in alone:
            is_source = kind_of(path.name) == MARKDOWN
            folder = shared if self.base or kind_of(path.name) == HTML else path.parent
            yield InputFile(os.path.abspath(path), self.site(folder, is_source=is_source))

    def site(self, folder: Path, *, is_source: bool = False) -> BuiltSite:
        """In Markdown, `/` is the top of the repository, as it is on a code forge."""
        top = self.root_dir or (repository(folder) if is_source and not self.base else None) or folder
        return BuiltSite(
            root=Path(os.path.abspath(top) if folder.is_absolute() else os.path.relpath(top)),
            url=self.base or NOWHERE,
            clean_urls=self.clean_urls,
            is_source=is_source,
            ignore=self.ignore,
            offline=self.offline,
        )

    @cached_property
    def served(self) -> BuiltSite | None:
        """What a web server could serve in their place: they must be one folder, which holds HTML."""
        folder, *others = self.paths
        if others or self.root_dir or not folder.is_dir() or HTML not in map(kind_of, walk(folder)):
            return None
        return self.site(folder)

    def outside_root(self, source: InputFile, reference: str) -> str | None:
        """Where a reference leads on the disk, if it is not to stop at the site's root as in a browser."""
        site = source.site
        if reference.startswith("/"):
            return urls.resolve(site.url, reference)
        if ".." not in reference or (self.base and not site.is_source):
            return None
        url = urls.resolve(on_disk(source.file), reference) or ""
        if not url.startswith(ON_DISK):
            return None
        if site.is_source or not (source.folder or self.root_dir):
            return url
        place = site.place(url) or ""
        is_named = f"{place}/".startswith(self._named) and not site.holds(place + "/")
        return url if is_named else None

    @cached_property
    def _named(self) -> tuple[str, ...]:
        return tuple(os.path.join(os.path.abspath(path), "") for path in self.paths)


def _common_folder(files: list[Path]) -> Path:
    common = os.path.commonpath([os.path.abspath(file.parent) for file in files] or ["/"])
    return Path(common if any(map(Path.is_absolute, files)) else os.path.relpath(common))
