"""Compares pages as the EROS server gives them with what the web server gives."""

import random
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import partial
from itertools import chain, islice, takewhile, zip_longest
from operator import eq

from eros import summary
from eros.apps.doctor import gateway
from eros.apps.doctor.diagnosis import Diagnosis, Verdict
from eros.core import urls
from eros.core.addresses import Trust
from eros.core.errors import ErosError
from eros.core.options import Selectors, SummaryOptions
from eros.core.records import Record
from eros.core.responses import GONE, Response
from eros.fetch import Fetcher
from eros.fetch.errors import BadReply
from eros.robot.reading import read_record
from eros.runtime.workers import Workers
from eros.server.walk.parsing import WALK_HEADER

HASH_ALONE = SummaryOptions("C", keywords=0, words=0, parts=())
_HASH_AND_LINKS = SummaryOptions("A", keywords=0, words=0, parts=())
TEXT = SummaryOptions("C", keywords=0, parts=("title",))

# So many differences are shown, found among so many words after the first, with so many words around each.
_DIFFERENCES = 3
_COMPARED_WORDS = 2000
_CONTEXT_WORDS = 3
_SHOWN_CHARACTERS = 100

_WITHHOLD = "withhold it with --exclude, or point --origin at the public site so that its rules hold"


@dataclass
class Comparison:
    """`text_of` asks the server for a page's TEXT. `read` gathers the pages that the web server gave."""

    fetcher: Fetcher
    workers: Workers
    selectors: Selectors
    text_of: Callable[[str], Awaitable[Record | None]]
    read: list[Record] = field(default_factory=list)

    async def fault_of(self, page: Record) -> Diagnosis | None:
        def fault(verdict: Verdict, detail: str, remedy: str) -> Diagnosis:
            return Diagnosis("pages", verdict, f"{page.url} {detail}", remedy)

        try:
            response = await get_from_site(self.fetcher, page.url)
            record = await self.workers.run(read_record, response, _HASH_AND_LINKS, self.selectors)
        except BadReply as error:  # This is how nginx's `return 444` refuses.
            return fault("failed", f"is given by EROS, but the web server hangs up: {error}", _WITHHOLD)
        except ErosError as error:
            return fault("warning", f"cannot be read by HTTP: {error}", "see the web server's log")
        if page.rendered and record.status == page.status:
            return None  # We run no scripts, so there is no more to compare.
        if record.has_content:
            self.read.append(record)
            if record.hash == page.hash:
                return None
            remedy = "run `eros notify` on it; if it stays, check --root, or --drop the parts that vary"
            detail = f"{page.url} differs between the doors"
            return Diagnosis("pages", "warning", detail, remedy, await self._differences(response))
        if response.status in GONE or response.status >= 500:
            remedy = f"check that --root is what the web server serves; if it hides this page, {_WITHHOLD}"
            verdict: Verdict = "failed" if response.status in GONE else "warning"
            return fault(verdict, f"is given by EROS, but the web server answers {response.status}", remedy)
        if record.location and urls.key(record.location).rstrip("/") in _tidier_names(page.url):
            return None
        how = (
            f"redirects to {record.location}"
            if record.location
            else record.skipped or f"answers {response.status}"
        )
        if await gateway.gives_copy(self.fetcher, page.url):
            detail = f"is given by EROS and its gateway, but the web server protects it: {how}"
            return fault("failed", detail, f"{_WITHHOLD}; and {gateway.INCLUDE}")
        return fault("failed", f"is given by EROS, but the web server protects it: {how}", _WITHHOLD)

    async def _differences(self, response: Response) -> tuple[tuple[str, str], ...]:
        """Nothing, if the server's text is not to be had: the finding stands without it."""
        if not (given := await self.text_of(response.url)):
            return ()
        own = await self.workers.run(read_record, response, TEXT, self.selectors)
        return differences(_words(given), _words(own))


async def read_from_site(fetcher: Fetcher, workers: Workers, url: str) -> Record:
    """The page, or the one of the same site that it redirects to. Raises ErosError."""
    response = await get_from_site(fetcher, url)
    if response.location and urls.origin(response.location) == urls.origin(url):
        response = await get_from_site(fetcher, response.location)
    return await workers.run(read_record, response, _HASH_AND_LINKS, Selectors())


async def get_from_site(fetcher: Fetcher, url: str) -> Response:
    """The walk's header takes the request past a gateway, whose copy would prove nothing."""
    get = partial(fetcher.get, url, trust=Trust.TYPED, headers=(WALK_HEADER,), wanted=summary.wanted)
    try:
        return await get()
    except BadReply:
        return await get()


def _tidier_names(url: str) -> set[str]:
    """Where a web server that prefers clean URLs would send a visitor."""
    bare = urls.key(url).removesuffix(".html").removesuffix(".htm")
    return {bare.rstrip("/"), bare.removesuffix("/index")}


def sample_by_folder(pages: list[Record], size: int) -> list[Record]:
    """Access rules mostly go by folder, so every folder gives a page before any gives two."""
    folders: defaultdict[str, list[Record]] = defaultdict(list)
    for page in random.sample(pages, len(pages)):
        folders[urls.folder(page.url)].append(page)
    rounds = zip_longest(*(folders[name] for name in sorted(folders, key=lambda name: name.count("/"))))
    return list(islice(filter(None, chain.from_iterable(rounds)), size))


def differences(ours: list[str], theirs: list[str]) -> tuple[tuple[str, str], ...]:
    """The first few passages in which two lists of words differ, each with the words around it."""
    start = max(_same_until(ours, theirs) - _CONTEXT_WORDS, 0)
    ours, theirs = (words[start : start + _COMPARED_WORDS] for words in (ours, theirs))
    groups = SequenceMatcher(None, ours, theirs).get_grouped_opcodes(_CONTEXT_WORDS)
    passages = (
        (" ".join(ours[group[0][1] : group[-1][2]]), " ".join(theirs[group[0][3] : group[-1][4]]))
        for group in islice(groups, _DIFFERENCES)
    )
    return tuple(map(_shortened, passages))


def _shortened(pair: tuple[str, str]) -> tuple[str, str]:
    """Around the first character that differs, since a script without spaces has very long words."""
    start = max(_same_until(*pair) - _SHOWN_CHARACTERS // 2, 0)
    return pair[0][start : start + _SHOWN_CHARACTERS], pair[1][start : start + _SHOWN_CHARACTERS]


def _same_until(ours: Sequence[str], theirs: Sequence[str]) -> int:
    return sum(takewhile(bool, map(eq, ours, theirs)))


def _words(page: Record) -> list[str]:
    return f"{page.title or ''} {page.text or ''}".split()
