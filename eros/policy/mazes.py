"""Mazes: the many views that an application has of its pages, such as edit forms, diffs and sort orders.

`views` suggests their shapes. A shape is a maze once a few of its pages in a row have proved to be mere
views, and have led to nothing new. Losing a real page is worse than wasting requests, so doubt keeps it open.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from itertools import chain, starmap

from msgspec import Struct, json

from eros.core import urls
from eros.core.memo import LONG_URL, Memo
from eros.core.records import Record
from eros.policy import views
from eros.policy.maze_options import LEARNT, MazeOptions
from eros.policy.maze_samples import Doubt, SampleJudge, Sign
from eros.policy.revisit import DAY
from eros.policy.views import ANY, HASH, Parameter, Shape, Target, target_of

# How many views in a row make a maze: of a shape that well-known software has, of another query, and of a
# shape that real pages often have.
_SMALL_SAMPLE, _SAMPLE, _LARGE_SAMPLE = 3, 8, 12
# A shape that needs more than this is given up on.
_LARGEST_SAMPLE = 64
# Of the URLs that a maze would keep out, those with these numbers are read all the same.
_RECHECKS = frozenset(2**power for power in range(4, 40))
_RARE_RECHECKS = frozenset(4**power for power in range(3, 20))
# The longest wait for a maze's next sample.
_MOST_DAYS = 64
_REMEMBERED_URLS = 5000
_MOST_SHAPES = 500
_MOST_NEWEST = 100
_MOST_LISTED = 50_000
# So many pages must suggest a shape that only its path sets apart.
_SUGGESTIONS = 3


class Evidence(Struct, omit_defaults=True):
    """`streak` counts the views since the last page that was none, and `sign` is that of the latest.

    `of` is as in `views.View`. Links with a hash in `newest` may be the only way to a repository's files. It
    has each by the page that gave it, and is None once a revision has been found to have a plain URL too.
    """

    needed: int
    of: str | None = None
    streak: int = 0
    sign: Sign | None = None
    newest: dict[str, str] | None = None
    avoided: int = 0
    sampled_at: float = 0
    resampled: int = 0

    @property
    def due_at(self) -> float:
        """Each sample is held and kept up to date for good, so they come ever less often."""
        return self.sampled_at + DAY * min(1 << self.resampled, _MOST_DAYS)

    @property
    def is_maze(self) -> bool:
        return self.streak >= self.needed

    @property
    def is_tried(self) -> bool:
        return self.sign is not None or self.is_wanted

    @property
    def is_wanted(self) -> bool:
        return self.needed > _LARGEST_SAMPLE


class _Stored(Struct):
    shapes: list[tuple[Shape, Evidence]] = []
    has_indexed: bool = False
    resampled_at: float = 0


class Mazes:
    """What is known of one site's mazes. It starts from an earlier `dump`, and `is_changed` until the next.

    Its owner tells it of each new page by `notice`, and before that by `learn` if the page `is_sample`.
    One thread may do that while another asks `covering`.
    """

    def __init__(self, options: MazeOptions, stored: str | None = None) -> None:
        self.is_learning, self.is_changed = not options.no_mazes, False
        known = json.decode(stored, type=_Stored) if stored and self.is_learning else _Stored()
        self._shapes, self._has_indexed = dict(known.shapes), known.has_indexed
        self._resampled_at = known.resampled_at
        self._suggested = Counter[Shape]()
        self._listed = set[int]()
        # A site's pages share most of their links. What is remembered holds until the late shapes change.
        self._is_late = Memo(self._find_if_late, _REMEMBERED_URLS, LONG_URL)
        self._indexed: object = None
        self._index()

    def dump(self) -> str:
        self.is_changed = False
        return json.encode(_Stored([*self._shapes.items()], self._has_indexed, self._resampled_at)).decode()

    def covering(self, url: str) -> tuple[Shape, Evidence] | None:
        """The learnt maze that the URL is in."""
        for shape, evidence in self._matching(url):
            is_newest = evidence.newest and set(target_of(url).hashes) <= set(evidence.newest.values())
            if evidence.is_maze and not is_newest and hash(urls.key(url)) not in self._listed:
                return shape, evidence
        return None

    def exempt(self, listed: Iterable[str]) -> bool:
        """Takes a sitemap's links, which the site calls pages. Returns whether a maze had covered any."""
        has_opened = False
        for url in listed if self.is_learning else ():
            if len(self._listed) < _MOST_LISTED and ("?" in url or views.has_action(url)):
                has_opened = has_opened or bool(self.covering(url))
                self._listed.add(hash(urls.key(url)))
        return has_opened

    def late_among(self, links: Iterable[str]) -> frozenset[str]:
        """Those that should wait for the plain URLs, beside which they can be told for views."""
        return frozenset(filter(self._is_late.__getitem__, links) if self.is_learning else ())

    def _find_if_late(self, link: str) -> bool:
        may_be_late = _may_be_in(link, self._late_folders)
        return views.has_action(link) or (may_be_late and any(starmap(_is_late, self._matching(link))))

    def is_sample(self, url: str) -> bool:
        return bool(self._matching(url))

    def begin_resampling(self, now: float) -> bool:
        """Whether it is time to offer the avoided URLs to `avoid` again, so that it can pick its samples."""
        has_due = any(evidence.is_maze and evidence.due_at <= now for _, evidence in self._open)
        if is_due := has_due and self._resampled_at <= now - DAY:
            self._resampled_at, self.is_changed = now, True
        return is_due

    def compared_with(self, page: Record) -> list[str]:
        """The first of these that is held is the `original` that `learn` takes."""
        canonical = [urls.tidy(page.canonical)] if page.canonical else []
        return [url for url in (*self._originals(page.url), *canonical) if url != page.url]

    def _originals(self, url: str) -> list[str]:
        """The pages of which a URL may be a view, the likeliest first."""
        target, found = target_of(url), []
        for shape, evidence in self._matching(url):
            if evidence.of:
                found.append(urls.origin(url) + evidence.of.replace(ANY, shape.subject_in(target)))
            elif shape.is_combination:
                found.append(url.partition("?")[0])
            elif marked := {name for name, _ in shape.marks}:
                found.append(views.without(url, lambda each: each[0] in marked))
                found.append(views.without(url, lambda each: each[0] in marked or self._is_incidental(each)))
        return [each for each in dict.fromkeys(found) if each != url]

    def needed_originals(self, url: str) -> list[str]:
        """If there are any, the URL may be avoided only when the crawl knows one of these.

        Otherwise it may be the only way to a page, as when a menu links to a list in some order.
        """
        maze = self.covering(url)
        is_copy = maze and (maze[1].sign is Sign.REPEATS or maze[0].is_order) and not maze[0].is_revision
        return self._originals(url) if is_copy else []

    def avoid(self, url: str, now: float, *, again: bool = False) -> str | None:
        """Why a URL that has never been read is to be left; None also for the few that are sampled."""
        if not (maze := self.covering(url)):
            return None
        shape, evidence = maze
        evidence.avoided += not again
        rechecks = _RARE_RECHECKS if shape.is_well_known else _RECHECKS
        is_due = evidence.due_at <= now
        if is_due or (not again and evidence.avoided in rechecks):
            evidence.resampled += is_due
            evidence.sampled_at, self.is_changed = now, True
            return None
        return _reason(shape, evidence)

    def notice(self, url: str, links: Iterable[str], *, is_indexed: bool) -> None:
        """Takes the links that a page has to its own site."""
        if not self.is_learning:
            return
        self._has_indexed |= is_indexed
        links, known = [*links], len(self._shapes)
        for shape, of in sorted(views.views_among(url, links, self._is_incidental), key=str):
            if shape not in self._shapes and self._is_common(shape):
                is_pinned = shape.has_hash and not shape.is_well_known
                self._shapes[shape] = Evidence(_sample(shape), of, newest={} if is_pinned else None)
            if (evidence := self._shapes.get(shape)) and evidence.newest is not None:
                self.is_changed |= _note_newest(evidence.newest, shape, url, links)
        if len(self._shapes) > known:
            spare = sorted(self._shapes, key=lambda shape: self._shapes[shape].is_tried)
            for shape in spare[: max(len(spare) - _MOST_SHAPES, 0)]:
                del self._shapes[shape]
            self._index()
            self.is_changed = True

    def learn(
        self, page: Record, original: Record | None, unknown: Collection[str], now: float, *, again: bool
    ) -> bool:
        """Returns whether a maze has turned out to be none, so that its URLs are to be read after all.

        `unknown` are the page's links to its own site that the crawl had not met. A page that is read `again`
        adds nothing against its shape.
        """
        matching = self._matching(page.url)
        # An edit form says nothing of the other shapes that its URL happens to have. A sorted list does.
        telling = [each for each in matching if each[0].is_familiar] or matching
        if any(shape.is_order for shape, _ in telling):
            telling += [each for each in matching if each[0].is_combination and each not in telling]
        were_mazes = [evidence for _, evidence in telling if evidence.is_maze]
        judge = SampleJudge(self._has_indexed, self._is_forge, self._is_incidental, self.is_sample).judge
        found = [
            (shape, evidence, judge(shape, evidence.sign, page, original)) for shape, evidence in telling
        ]
        for shape, evidence, verdict in found:
            if isinstance(verdict, Sign) and not again:
                evidence.streak, evidence.sign, evidence.sampled_at = evidence.streak + 1, verdict, now
            if original and shape.has_hash:
                evidence.newest = None
        self._index()
        # One more of the filters that other pages offer too leads to no new page.
        own = target_of(page.url)
        offered = {*own.parameters, *(mark for shape in self._shapes for mark in shape.marks)}
        others = [link for link in unknown if not _only_adds(target_of(link), own, offered)]
        self.notice(page.url, unknown, is_indexed=False)
        leads_on = any(self._is_new_page(link, [shape for shape, _ in matching]) for link in others)
        for shape, evidence, verdict in found:
            if verdict is Doubt.OWN_CONTENT:
                evidence.streak = 0
                evidence.needed += _LARGE_SAMPLE if shape.is_familiar else _LARGEST_SAMPLE
            elif leads_on:
                evidence.streak = 0
                evidence.needed += 1 if shape.is_familiar else _LARGE_SAMPLE
        self._index()
        self.is_changed = True
        return not all(evidence.is_maze for evidence in were_mazes)

    def _index(self) -> None:
        self._open = tuple(each for each in self._shapes.items() if not each[1].is_wanted)
        filed = defaultdict[Parameter | None, dict[str, list[tuple[int, Shape, Evidence]]]](dict)
        for place, (shape, evidence) in enumerate(self._open):
            by_folder = filed[shape.marks[0] if shape.marks else None]
            by_folder.setdefault(shape.folder, []).append((place, shape, evidence))
        self._by_mark = dict(filed)
        self._is_forge = any(
            shape.has_hash and each.sign is Sign.REVISION and each.streak > 1 for shape, each in self._open
        )
        late = {shape for shape, evidence in self._open if _is_late(shape, evidence)}
        self._folders, self._late_folders = _folders_of(dict(self._open)), _folders_of(late)
        seen = (shape for shape, evidence in self._open if evidence.streak and not shape.may_name_pages)
        self._incidental = {shape.marks[0] for shape in seen if len(shape.marks) == 1}
        if (late, self._incidental) != self._indexed:
            self._indexed = late, self._incidental
            self._is_late.clear()

    def _matching(self, url: str) -> list[tuple[Shape, Evidence]]:
        if not _may_be_in(url, self._folders):
            return []
        target, found = target_of(url), []
        marks = [(name, form) for name, value in target.parameters for form in (value, ANY, HASH)]
        for by_folder in filter(None, map(self._by_mark.get, dict.fromkeys([*marks, None, (ANY, ANY)]))):
            found += sorted(chain.from_iterable(filter(None, map(by_folder.get, target.folders))))
        return [
            (shape, evidence) for _, shape, evidence in found if shape.covers(target, self._is_incidental)
        ]

    def _is_incidental(self, parameter: Parameter) -> bool:
        """Whether it has been seen to make a view by itself, as each of a shop's filters does."""
        return parameter in self._incidental or (parameter[0], ANY) in self._incidental

    def _is_common(self, shape: Shape) -> bool:
        if shape.marks or shape.has_hash or shape.is_well_known:
            return True
        if len(self._suggested) > 4 * _MOST_SHAPES:
            self._suggested.clear()
        self._suggested[shape] += 1
        return self._suggested[shape] >= _SUGGESTIONS

    def _is_new_page(self, link: str, own: list[Shape]) -> bool:
        """A diff links to more diffs and logs, but a list may link to real pages that are named like them."""
        matching = self._matching(link)
        if any(
            shape in own or evidence.streak or (shape.marks and shape.is_well_known)
            for shape, evidence in matching
        ):
            return False
        is_familiar = views.has_action(link) or any(shape.is_familiar for shape, _ in matching)
        return not (is_familiar and any(shape.is_familiar for shape in own))


def _folders_of(shapes: Iterable[Shape]) -> tuple[str, ...]:
    """Each as far as its first escape, from where a URL may spell it otherwise."""
    return tuple({shape.folder.partition("%")[0] for shape in shapes})


def _may_be_in(url: str, folders: tuple[str, ...]) -> bool:
    """A quick test, which spares most URLs from being taken apart."""
    return bool(folders) and urls.target(urls.key(url)).startswith(folders)


def _reason(shape: Shape, evidence: Evidence) -> str:
    assert evidence.sign
    return f"{LEARNT}{shape} {evidence.sign.value}"


def _sample(shape: Shape) -> int:
    if shape.is_well_known:
        return _SMALL_SAMPLE
    return _SAMPLE if shape.has_hash or (shape.marks and not shape.may_name_pages) else _LARGE_SAMPLE


def _is_late(shape: Shape, evidence: Evidence) -> bool:
    """Shapes that real pages often have keep their place in the crawl's order until there is a sign."""
    is_view = bool(shape.marks) and not shape.may_name_pages
    return is_view or shape.is_well_known or evidence.streak > 0


def _only_adds(link: Target, page: Target, offered: set[Parameter]) -> bool:
    return link.path == page.path and offered.issuperset(link.parameters)


def _note_newest(newest: dict[str, str], shape: Shape, url: str, links: list[str]) -> bool:
    """The first page to link to revisions has the newest first; and a list of files names one throughout."""
    if target_of(url).hashes or (len(newest) >= _MOST_NEWEST and url not in newest):
        return False
    hashes = [each.hashes[0] for each in map(target_of, links) if shape.covers(each, lambda _: False)]
    if is_noted := bool(hashes) and (not newest or url in newest or hashes.count(hashes[0]) > 2):
        newest[url] = hashes[0]
    return is_noted
