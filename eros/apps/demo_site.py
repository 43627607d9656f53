"""The site that the demo serves: a scratch copy of the user's, or pages that pydoc renders."""

import os
import pydoc
import re
import shutil
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from eros import summary
from eros.core.errors import ErosError, UsageError
from eros.core.robots import ROBOT, Robots
from eros.core.text import decode_saved
from eros.server.walk.files import INDEXES

_MODULES = """
    abc argparse array ast base64 bisect calendar cmath codecs collections configparser contextlib copy
    csv dataclasses datetime decimal difflib email enum fnmatch fractions functools glob gzip hashlib
    heapq html http inspect io ipaddress itertools json logging math operator os pathlib pickle pprint
    queue random re shutil socket statistics string struct subprocess tarfile tempfile textwrap threading
    time typing zipfile
"""
_MODULE_LINK = re.compile(r'<a href="([\w.]+)\.html[^"]*">')
_AN_HOUR = 3600


def build(root: Path, source: Path | None) -> None:
    """As if it was deployed an hour ago."""
    if source:
        _copy(source, root)
    else:
        _render(root)
    _touch_all(root, time.time() - _AN_HOUR)


def rebuild(root: Path, edited: Path) -> None:
    """As a site generator does it: every file is written again, and one has changed."""
    content = edited.read_bytes()
    end = re.search(rb"(?i)</h1>|</main>|</body>|\Z", content)
    assert end
    _replace(edited, content[: end.start()] + b" (revised)" + content[end.start() :])
    _touch_all(root, time.time())


def _render(root: Path) -> None:
    root.mkdir()
    names, html = _MODULES.split(), pydoc.HTMLDoc()
    pages = {name: (f"The {name} module", html.document(import_module(name))) for name in names}
    listing = "".join(f'<li><a href="{name}.html">{name}</a>' for name in names)
    pages["index"] = "Standard modules", f"<h1>Standard modules</h1><ul>{listing}</ul>"
    for name, (title, body) in pages.items():
        # Links to the other modules would be broken, and most of the requests would be for those.
        body = _MODULE_LINK.sub(lambda link: link[0] if link[1] in pages else "<a>", body)
        page = (
            f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title><body>{body}</body>'
        )
        (root / f"{name}.html").write_text(page, "utf-8", "replace")


def _copy(source: Path, root: Path) -> None:
    if not source.is_dir():
        raise UsageError(f"{source} is not a folder")
    if not any((source / name).is_file() for name in INDEXES):
        raise UsageError(f"{source} has no index.html for a crawl to start from")
    try:
        for folder, folders, files in os.walk(source):
            # The scratch folder may lie inside the source.
            folders[:] = [
                name for name in folders if name[0] != "." and not root.parent.samefile(Path(folder, name))
            ]
            copy = root / Path(folder).relative_to(source)
            copy.mkdir()
            for name in [*files, *(name for name in folders if Path(folder, name).is_symlink())]:
                _copy_file(Path(folder, name), copy / name, source)
    except OSError as error:
        raise ErosError(f"cannot copy {error.filename or source}: {error.strerror}") from None
    if (robots := root / "robots.txt").is_file():
        lines = decode_saved(robots.read_bytes()).splitlines()
        _replace(robots, "\n".join(filter(_is_fit, lines)).encode())


def _is_fit(line: str) -> bool:
    """Some lines of a robots.txt would slow the HTTP crawl unfairly, or lead a robot off loopback."""
    said = Robots.parse(f"User-agent: *\n{line}".encode())
    return not (said.sitemaps or said.offers or said.crawl_delay(ROBOT))


def _copy_file(original: Path, copy: Path, source: Path) -> None:
    if original.is_symlink():
        target = Path(os.path.realpath(original))
        if target.is_relative_to(source.resolve()):  # It must not lead back to the original tree.
            target = Path(os.path.relpath(target, original.parent.resolve()))
        copy.symlink_to(target)
    elif original.is_file():
        with suppress(PermissionError):  # Then the web server could not read it either.
            if summary.type_of_file(original.name) or original.name == ".htaccess":
                shutil.copyfile(original, copy)
            else:  # Neither door sends the bytes of what is no document, so a hole of its size will do.
                with copy.open("wb") as hole:
                    hole.truncate(original.stat().st_size)


def _replace(path: Path, content: bytes) -> None:
    """Never writes through a link."""
    path.unlink()
    path.write_bytes(content)


def _touch_all(root: Path, moment: float) -> None:
    for folder, _, files in os.walk(root):
        for name in files:
            os.utime(Path(folder, name), (moment, moment), follow_symlinks=False)
