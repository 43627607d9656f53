"""What the words of an element's class and id say that it is."""

import re
from enum import IntEnum

from eros.core.memo import Memo
from eros.summary.tree import Element


class Name(IntEnum):
    """An element with several names counts as the highest. Manuals use the lowest for their content."""

    NONE = 0
    TRIMMING = 1  # boilerplate if it is short or mostly links, but not on a listing or a plain page
    CONTROL = 2  # the same, on a listing too
    MENU = 3  # the same, on any page
    FOLDED = 4  # boilerplate on any page but a plain one, unless it is mostly prose
    EXTRA = 5  # boilerplate on any page but a plain one
    SIDEBAR = 6  # the same, and a menu on a plain page
    BOILERPLATE = 7
    COMMENTS = 8


# A word here also stands for two that follow each other, as in "cookie-banner".
_VOCABULARY = {
    Name.TRIMMING: """
        header widget meta metadata date banner links categories more latest recent gallery cart tag info
        bottom teaser overlay toc
    """,
    Name.CONTROL: """
        search actions tools button buttons btn filter next prev previous aside form sticky account print
    """,
    Name.MENU: """
        nav navbar navigation navheader navfooter navbox topnav subnav sidenav menu menubar mainmenu submenu
        masthead topbar bottombar toplang bottomlang pageheader siteheader globalheader
    """,
    Name.FOLDED: "drawer dropdown filters facets",
    Name.EXTRA: """
        related recommended recommendation recommendations recirc popular trending upsell upsells crosssell
        ad ads sponsor sponsored modal popup popover dialog tooltip bio author signature copyright login
        tags rail caption credit credits disclaimer disclosure cta timestamp reviews visuallyhidden
        hiddenaccessible offscreen assistive sronly screenreader social subscription signup cookie cookies
        byline nocontent
    """,
    Name.SIDEBAR: """
        sidebar
    """,
    Name.BOILERPLATE: """
        relatedposts relatedarticles relatedstories outbrain taboola share sharing sharedaddy socials
        newsletter subscribe optin consent gdpr cookiebanner cookienotice cookiebar promo advert
        advertisement breadcrumb breadcrumbs pagination pager toolbar footer expandlink editsection jumplink
        jumpto skiplink noprint printfooter catlinks copybutton copybtn copycode codecopy
    """,
    Name.COMMENTS: """
        comments commentlist commentform commentsection disqus respond replies kommentar kommentare
        commentaires comentarios commenti
    """,
}
_MEANINGS = {word: name for name, words in _VOCABULARY.items() for word in words.split()}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# "has-sidebar" is no sidebar, and a post that is filed under "tag-social" is no row of buttons.
_NOT_ITS_OWN = re.compile(
    r"(?<![^\s_-])(?:has|with|without|no|not|is)[-_A-Z]\S*|(?<!\S)\S*[:[]\S*"
    r"|(?<!\S)(?:[a-z]+_cat|(?:[a-z]+_)?(?:tag|category))-\S+"
)
_COMMENT = re.compile(r"(?<!\S)[Cc]omment(?![a-z])")  # A manual may have a "deprecation-comment".
_HIDDEN = re.compile(r"(?<!\S)(?:hidden|hide|d-none|is-hidden)(?!\S)")
_SHOWN = re.compile(
    r"(?::|\bd-\w+-)(?:block|flex|grid|inline|table)|tab|pane"
)  # on wide screens, or on a click
_BODY = re.compile(r"(?:article|entry|post|story)[-_]{0,2}(?:body|content|text)(?![\w-])", re.IGNORECASE)
_POST = re.compile(
    r"(?:message|post|comment|reply|answer|msg)[-_]{0,2}(?:body|content|text)(?![\w-])", re.IGNORECASE
)
_TABS = re.compile(r"\btab(?:s|bed)?\b")
# Build tools make up names, in which a short word such as "ad" turns up by chance.
_HASH = re.compile(r"[^\W_]*\d[a-zA-Z][^\W_]*|__[^\W_]*[A-Z][^\W_]{0,3}\b(?<=__.{5})")
_LONGEST = 500
# The id of a section or a definition is made from its heading, which may be about cookies or comments.
_NAMED_BY_ID = frozenset({"div", "ul", "ol", "p", "table", "tr", "td", "form", "aside", "center"})


def _meaning(names: str) -> Name:
    if _COMMENT.search(names):
        return Name.COMMENTS
    words = " ".join(_WORD.findall(_HASH.sub("", _NOT_ITS_OWN.sub("", names[:_LONGEST])))).lower().split()
    pairs = map(str.__add__, words, words[1:])
    least = Name.FOLDED if _HIDDEN.search(names) and not _SHOWN.search(names) else Name.NONE
    return max((_MEANINGS.get(word, least) for word in (*words, *pairs)), default=least)


_meanings = Memo(_meaning, 10_000, longest=250)


def name_of(element: Element) -> Name:
    node = element.node
    classes = node.attr("class") or ""
    name = _meanings[classes]
    if (own := node.attr("id")) and node.tag in _NAMED_BY_ID and "sect" not in classes:
        return max(name, Name.MENU if own in ("header", "path") else _meanings[own])
    return name


def is_named_after(element: Element, headline: str) -> bool:
    """As "cookie-table" is in a cookie policy, where it is no notice."""
    names = f"{element.get('class')} {element.get('id')}".lower()
    words = map(str.lower, _WORD.findall(headline))
    return any(_MEANINGS.get(word) is Name.EXTRA and word.rstrip("s") in names for word in words)


def is_called_body(element: Element) -> bool:
    return element.get("itemprop") == "articleBody" or _BODY.search(element.get("class", "")) is not None


def is_called_post(element: Element) -> bool:
    return element.get("itemprop") == "text" or _POST.search(element.get("class", "")) is not None


def is_tab_list(element: Element) -> bool:
    """The labels of tabs look like a menu, but say what the text below them is."""
    if element.get("role") == "tablist":
        return True
    return is_called_tabs(element) and all(
        link.get("href", "#").startswith("#") for link in element.iter("a")
    )


def is_called_tabs(element: Element) -> bool:
    return _TABS.search(element.get("class", "")) is not None
