"""Reading the files of a check, and answering for them as a web server or a code forge would."""

import os
import re
from collections import deque
from collections.abc import Callable, Collection, Iterator
from functools import cache, partial
from pathlib import Path

from msgspec.structs import replace

from eros import summary
from eros.apps.check.findings import CheckedPage, CheckReport, Judge, examine
from eros.apps.check.inputs import InputFile, Inputs
from eros.apps.check.targets import BuiltSite, kind_of, on_disk
from eros.apps.check.verdicts import NO_FILE, SOURCE
from eros.core import urls
from eros.core.configuration import read_saved
from eros.core.errors import ErosError, UsageError
from eros.core.records import SHELL, Record
from eros.core.responses import Response
from eros.core.text import decode_saved
from eros.store.checks import LastTry
from eros.summary import malformed
from eros.summary.kinds import BINARY_DOCUMENTS, CSS, HTML, MARKDOWN, TEXT, XML
from eros.summary.outline import Reference, outline

# A README reaches these on GitHub by climbing out of the repository, as in ../../issues.
_FORGE_PAGE = re.compile(
    r"/(issues|pulls?|wiki|releases|tags|actions|discussions|security|commits?|compare|graphs|labels"
    r"|milestones?|projects|blob|tree|raw)(/|$)"
)


class FileChecker:
    """It reads each file once. `limit` is the size of the largest."""

    def __init__(self, inputs: Inputs, limit: int) -> None:
        self._inputs, self._limit = inputs, limit
        self._documents: list[tuple[CheckedPage, BuiltSite]] = []
        self._answers: dict[str, LastTry] = {}
        self.outside: set[str] = set()

    def read(self) -> None:
        """Reads the inputs and what they lead to in their folders, and finds the URLs that are `outside`."""
        waiting, seen = deque(self._inputs.sources()), set[str]()
        followed = set[tuple[int, str]]()
        while waiting:
            source = waiting.popleft()
            real, site = os.path.realpath(source.file), source.site
            if real in seen or site.ignores(site.url_of(source.file)):
                continue
            seen.add(real)
            document, nofollow = self._read(source)
            if source.is_attachment and self._answers[source.file].error:
                del self._answers[source.file]  # The link to it is sound all the same.
                continue
            self._documents.append((document, site))
            for url in self._targets(document, source):
                if (id(site), url) in followed or not site.may_ask(url):
                    continue
                if url in nofollow and site.owns(url) and _is_attachment(urls.path(url)):
                    continue  # Such as a page's source, whose examples would count as links.
                followed.add((id(site), url))
                if (place := site.place(url)) is None:
                    self.outside.add(url)
                elif _is_also_checked(file := place + site.completion(place), source):
                    waiting.append(source._replace(file=file, is_attachment=_is_attachment(file)))
        if all(errors := [answer.error for answer in self._answers.values()]):
            raise ErosError(f"there is no page to check: {errors[0] if errors else 'all are ignored'}")

    def judge(self, elsewhere: Callable[[str], LastTry]) -> CheckReport:
        """`elsewhere` says what became of the URLs that are outside."""
        judge_of = cache(lambda site: Judge(site, partial(self._last_try, site, elsewhere)))
        return examine((document, judge_of(site)) for document, site in self._documents)

    def _targets(self, document: CheckedPage, source: InputFile) -> Iterator[str]:
        for url in {each.link.partition("#")[0]: None for each in document.references if not each.fault}:
            if not malformed.mistyped(url, document.url):
                yield url
        if (record := self._answers[source.file].record) and record.location:
            yield record.location

    def _last_try(self, site: BuiltSite, elsewhere: Callable[[str], LastTry], url: str) -> LastTry:
        if (place := site.place(url)) is None:
            return elsewhere(url)
        is_folder, path = os.path.isdir(place), urls.path(url)
        has_namesake = site.clean_urls and os.path.isfile(f"{place}.html")
        if is_folder and not site.is_source and not path.endswith("/") and not has_namesake:
            return LastTry(Record(url, 302, location=f"{urls.origin(url)}{path}/"))
        if os.path.isfile(file := place + site.completion(place)):
            if file not in self._answers and kind_of(file) in (HTML, MARKDOWN):
                self._read(InputFile(file, site))
            return self._answers.get(file) or LastTry(Record(url, 200))
        if is_folder and site.is_source:
            return LastTry(Record(url, 200))
        return LastTry() if site.is_source and _is_forge_page(place, site) else LastTry(error=NO_FILE)

    def _read(self, source: InputFile) -> tuple[CheckedPage, Collection[str]]:
        """With its nofollow links. One that cannot be read becomes a link to itself, to be reported."""
        file, site = source.file, source.site
        url, kind = site.url_of(file), kind_of(file) or summary.type_of_file(file) or TEXT
        try:
            response = Response(url, 200, (("content-type", kind),), self._bytes(file, kind, site.name(url)))
            found = outline(response, kind, partial(self._inputs.outside_root, source))
        except ErosError as error:
            self._answers[file] = LastTry(error=str(error))
            return CheckedPage(url, [Reference(url)], is_page=False), ()
        record = Record(url, 200, content_type=SOURCE if kind == MARKDOWN else kind, ids=found.ids)
        if found.may_be_empty:
            digest = summary.digest(response)
            # Another folder that links here has another root.
            place = site.place(digest.location) if digest.location else None
            location = on_disk(place) if place else digest.location
            shell = SHELL if digest.skipped == SHELL else None
            record = replace(record, location=location, fragment=digest.fragment, skipped=shell)
        self._answers[file] = LastTry(record)
        is_shell = record.skipped == SHELL
        return CheckedPage(url, found.references, is_page=kind != CSS, is_shell=is_shell), found.nofollow

    def _bytes(self, file: str, kind: str, name: str) -> bytes:
        if os.path.exists(file) and not os.path.isfile(file):
            raise UsageError(f"{name} is not a regular file")
        data = read_saved(Path(file), self._limit)
        if kind == TEXT and "\0" in decode_saved(data):
            raise UsageError(f"{name} is not text")
        return data


def _is_also_checked(file: str, source: InputFile) -> bool:
    """A site's pages lead to its stylesheets, feeds and documents, and to pages that a walk passes over."""
    kind, site = kind_of(file), source.site
    if site.is_source or not (
        kind == CSS or (source.folder and (kind in (HTML, XML) or _is_attachment(file)))
    ):
        return False
    is_within = Path(file).is_relative_to(os.path.abspath(source.folder or site.root))
    return is_within and os.path.isfile(file)


def _is_attachment(file: str) -> bool:
    return summary.type_of_file(file) in (TEXT, *BINARY_DOCUMENTS)


def _is_forge_page(place: str, site: BuiltSite) -> bool:
    above = os.path.abspath(site.root / "../..").removesuffix("/")
    is_repository = os.path.exists(site.root / ".git")
    return is_repository and place.startswith(above) and bool(_FORGE_PAGE.match(place, len(above)))
