"""The part of a page that remains to be chosen when its boilerplate is gone: a body of prose, or posts."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from eros.summary.genres import Genre, PageTree
from eros.summary.names import is_called_body, is_called_post, is_tab_list
from eros.summary.sizes import PASSAGE, Size, Sizes
from eros.summary.text import BLOCKS, HEADINGS, is_in_sentence
from eros.summary.tree import Element, holds, is_within, opening_of, outermost, text_of

_OTHER_PAGES = re.compile(
    r"\W*(?:related|similar|recommended|you (?:may|might) (?:also|like)|recently viewed|trending"
    r"|more (?:from|stories|articles|posts|news|like)|most (?:popular|read)|read (?:next|more)"
    r"|(?:recent|latest|popular|featured|top) (?:posts|articles|news|stories)"
    r"|customers (?:also|who)|frequently bought)",
    re.IGNORECASE,
)
_OTHER_MATTERS = re.compile(
    r"\W*(?:(?:customer )?reviews$|about the authors?$|share this|leave a (?:comment|reply)|follow us"
    r"|(?:subscribe|sign up) (?:to|for) (?:our|the)|newsletter$|(?:\d+ )?comments$)",
    re.IGNORECASE,
)
_HOST = re.compile(r"https?://([^/]+)")
_INGREDIENT = 50
_DOCUMENT_OR_ADDRESS = re.compile(r"^(?:mailto|tel):[^?]|\.(?:pdf|docx?|xlsx?|odt|csv|zip)$", re.IGNORECASE)
_SENTENCE = 90
_REMEMBERED = 50_000  # characters of earlier posts
_PARTS_OF_A_TEXT = frozenset({"p", "ul", "ol", "dl", "pre", "blockquote"})


def posts(scope: Element, sizes: Sizes) -> list[Element]:
    """The bodies of a thread's posts, without the posters' profiles; none if they are not marked."""
    holders = scope.iter("div", "article", "section", "td", "blockquote")
    marked = [each for each in holders if is_called_post(each) and sizes[each].text]
    # Of a body and its wrapper, the body is wanted. A post with more in it has quotations or replies.
    wrappers = {
        holder
        for each in marked
        for holder in islice(each.iterancestors(), 4)
        if sizes[each].prose >= sizes[holder].prose / 2
    }
    bodies = Counter(holder for each in marked for holder in each.iterancestors())
    found = outermost([each for each in marked if each not in wrappers or bodies[each] > 2])
    is_most = sum(sizes[post].prose for post in found) >= sizes[scope].prose / 2
    if len(found) < 2 or not is_most:
        return []
    for quotation in list(_quoted_again(found)):
        sizes.drop(quotation)
    return found


def body(scope: Element, page: PageTree) -> Element:
    """The element that has most of the prose and little else, once what leads to other pages is gone."""
    sizes, genre = page.sizes, page.genre
    page.drop([*_headed_otherwise(scope, sizes)])
    page.drop(_above_headline(scope, page))
    if genre in (Genre.PRODUCT, Genre.OTHER):
        page.drop([*_repeats(scope, sizes)])
    if genre is Genre.PRODUCT:
        page.drop([*_rows_of_cards(scope, sizes)])
    is_article = genre is Genre.ARTICLE
    if is_article:
        scope = _marked_body(scope, sizes)
    whole = sizes[scope]
    if whole.prose < 2 * PASSAGE or not (is_article or whole.prose > 0.6 * whole.text):
        return scope
    holders = _holders_of_prose(scope, sizes, 0.7 if is_article else 0.85)
    if not is_article:  # A list of links beside an introduction may be what the page is for.
        holders = (each for each in holders if each is scope or each in page.kept)
    best = max(holders, key=lambda each: _worth(sizes[each]))
    if is_article and sizes[best].prose > sizes[best].text / 2 and not holds(best, "pre"):
        page.drop([*_link_lists(best, sizes)])
    return best


def _quoted_again(posts: list[Element]) -> Iterator[Element]:
    """Quotations of the posts just above. They are known by their middle, since they open with a name."""
    earlier = ""
    for post in posts:
        for quotation in outermost(list(post.iterdescendants("blockquote"))):
            middle = len(text := text_of(quotation)) // 2
            if middle > 15 and text[middle - 12 : middle + 12] in earlier:
                yield quotation
        earlier = (earlier + text_of(post))[-_REMEMBERED:]


def _marked_body(scope: Element, sizes: Sizes) -> Element:
    """The one element that is called the article's body. If little lies beside it, that is the lead."""
    holders = scope.iter("div", "article", "section")
    marked = outermost([each for each in holders if sizes[each].prose > PASSAGE and is_called_body(each)])
    if len(marked) != 1 or sizes[marked[0]].prose < sizes[scope].prose / 4:
        return scope
    return marked[0] if sizes[scope].prose - sizes[marked[0]].prose > 2 * PASSAGE else scope


def _repeats(scope: Element, sizes: Sizes) -> Iterator[Element]:
    """Shops say things twice, once for narrow screens and once for wide ones."""
    seen: set[str] = set()
    for element in scope.iter("p", "div", "li"):
        if (
            sizes[element].text > _SENTENCE
            and not holds(element, "p", "div", "li")
            and not is_within(element, "table")
        ):
            if (text := text_of(element)) in seen:
                yield element
            seen.add(text)


def _rows_of_cards(scope: Element, sizes: Sizes) -> Iterator[Element]:
    """Other products, each with a link and a picture or a heading."""
    for row in scope.iter("div", "ul", "ol", "section"):
        if len(row) >= 3 and sizes[row].linked and sizes[row].text < 0.6 * sizes[scope].text:
            cards = [sizes[each].text for each in row if _is_card(each, sizes[each])]
            if len(cards) >= 3 and sum(cards) > 0.7 * sizes[row].text:
                yield row


def _is_card(element: Element, size: Size) -> bool:
    return 0.15 * size.text < size.linked and size.text < 500 and holds(element, "img", *HEADINGS)


def _headed_otherwise(scope: Element, sizes: Sizes) -> Iterator[Element]:
    """Sections that open with a heading such as "Related articles"."""
    for heading in scope.iter("h2", "h3", "h4", "h5"):
        text = text_of(heading) if sizes[heading].text < 60 else ""
        leads_away = _OTHER_PAGES.match(text)
        if not (leads_away or _OTHER_MATTERS.match(text)):
            continue
        holders = (
            each for each in heading.iterancestors() if each is scope or sizes[each].text > len(text) + 30
        )
        size = sizes[section := next(holders)]
        # A paper's "Related work" is prose, and "Recommended settings" may have links in its sentences.
        has_teasers = size.linked > size.text / 10 and not all(map(is_in_sentence, section.iter("a")))
        is_aside = size.prose <= sizes[scope].prose / 2 and (not leads_away or has_teasers)
        if (
            is_aside
            and section is not scope
            and text in opening_of(section, _SENTENCE)
            and not holds(section, "pre")
        ):
            yield section


def _above_headline(scope: Element, page: PageTree) -> list[Element]:
    """What stands above the headline, unless it is prose or a large part of the page."""
    sizes = page.sizes
    earlier: list[Element] = []
    element = page.headline if scope in page.kept else None
    while element is not None and element is not scope:
        earlier += element.itersiblings(preceding=True)
        element = element.getparent()
    if sum(sizes[each].text for each in earlier) > 0.4 * sizes[scope].text:
        return []
    return [each for each in earlier if sizes[each].text and sizes[each].prose < PASSAGE]


def _holders_of_prose(scope: Element, sizes: Sizes, share: float) -> Iterator[Element]:
    """The elements, each within the last, that hold this share of the prose."""
    element, whole = scope, sizes[scope]
    while True:
        yield element
        child = max(element, key=lambda each: sizes[each].prose, default=None)
        if child is None or child.tag in _PARTS_OF_A_TEXT:
            return
        if sizes[child].prose < share * whole.prose or sizes[child].text < 0.4 * whole.text:
            return
        if any(_continues(each, child, sizes[each]) for each in element if each is not child):
            return
        element = child


def _continues(sibling: Element, part: Element, size: Size) -> bool:
    """Whether it is more of the same text: a paragraph, some code, or another section of the same make."""
    if not size.prose or size.linked > size.text / 4:
        return False
    is_alike = sibling.tag == part.tag and sibling.get("class") == part.get("class")
    return is_alike or sibling.tag in _PARTS_OF_A_TEXT or holds(sibling, "pre")


def _worth(size: Size) -> float:
    short_lines = size.text - size.linked - size.prose
    return size.prose - size.linked - short_lines / 2 - 0.15 * size.text


def _link_lists(within: Element, sizes: Sizes) -> Iterator[Element]:
    waiting = list(within)
    while waiting:
        element = waiting.pop()
        size, tag = sizes[element], element.tag
        if not size.linked or tag in ("table", "li") or tag in HEADINGS or is_tab_list(element):
            continue
        if tag in BLOCKS and not size.prose and size.linked > 0.7 * size.text:
            if not (_gives_sources(element) or _gives_amounts(element, size)):
                yield element
        else:
            waiting += element


def _gives_sources(block: Element) -> bool:
    """A list that the author wrote of documents or of several sites, unlike one of the site's own stories."""
    targets = [link.get("href", "") for link in block.iter("a")]
    hosts = {host[1] for target in targets if (host := _HOST.match(target))}
    is_varied = len(hosts) > max(1, len(targets) / 2) and block.tag in ("ul", "ol")
    is_written = any(map(is_called_body, islice(block.iterancestors(), 2)))
    return is_written and (is_varied or all(map(_DOCUMENT_OR_ADDRESS.search, targets)))


def _gives_amounts(block: Element, size: Size) -> bool:
    """A recipe's ingredients may all be links to a shop."""
    has_short_items = block.tag == "ul" and size.text < _INGREDIENT * len(block)
    return has_short_items and all(text_of(item)[:1].isnumeric() for item in block[:2])
