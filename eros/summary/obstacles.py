"""Pages that stand in for the real one: challenges to robots, and shells that only a script fills."""

import re

from eros.core.responses import Response
from eros.summary.tree import Element, text_of

CHALLENGE = "a challenge page: the site asks for proof of a browser or a person"
SHELL = "an empty JavaScript shell: the content appears only when scripts run"

# A page with more words than this has something of its own to say.
FEW_WORDS = 120
_HARDLY_ANY_WORDS = 12

_CHALLENGE_TITLE = re.compile(
    r"\W*(just a moment|one moment|one more step|please wait|attention required|access denied|security check"
    r"|checking (your browser|if)|(human|bot|browser) (verification|check)|verif\w+ (that )?you are"
    r"|captcha|are you (a )?(robot|human)|robot (check|or human)|making sure you.re not a bot|pardon our interruption"
    r"|ddos.guard|client challenge|vercel security checkpoint|access to this page has been denied)",
    re.IGNORECASE,
)
_CHALLENGE_WORDING = re.compile(
    r"checking (your browser|if the site connection)|enable (javascript|js) and (cookies|disable any ad)"
    r"|(verify(ing)?|confirm|prove|sure) (that )?you( are|.re) (a |not a )?(human|robot|bot)"
    r"|review the security of your connection|unusual traffic from your|complete the (security check|captcha)"
    r"|ddos protection by|think you were a bot|press (&|and) hold|request is being verified|incapsula incident",
    re.IGNORECASE,
)
_CHALLENGE_MARKUP = re.compile(
    r"_cf_chl_|cf-browser-verification|challenge-platform/h/\w+/orchestrate|id=.challenge-(form|running)"
    r"|anubis_challenge|captcha-delivery\.com|px-captcha|_Incapsula_Resource\?(SWUDNSAI|CWUDNSAI)|gokuProps"
    r"|sucuri_cloudproxy_js|ddos-guard/js-challenge|/\.well-known/sgcaptcha|/_fs-ch-|/errors/validateCaptcha"
)

_PLACEHOLDER = re.compile(
    r"\W*((loading|please wait)( \w+)?\W*)*"
    r"|.{0,120}((enable|turn on|requires?|needs?) javascript|javascript (is |must be )?(required|enabled|disabled))"
    r".{0,120}",
    re.IGNORECASE | re.DOTALL,
)
_MOUNT_POINTS = frozenset({"root", "app", "__next", "__nuxt", "___gatsby", "app-root", "svelte"})
_PICTURES = ("img", "frame", "iframe", "video", "audio", "object", "embed", "canvas", "input", "area")


def is_announced_challenge(response: Response) -> bool:
    return response.header("cf-mitigated") == "challenge" or bool(response.header("x-amzn-waf-action"))


def is_challenge(html: str, title: str, text: str, word_count: int) -> bool:
    """Any one sign also turns up in real pages, so it takes two."""
    if word_count > FEW_WORDS:
        return False
    signs = bool(_CHALLENGE_TITLE.match(title)) + bool(_CHALLENGE_WORDING.search(text))
    if signs == 2:
        return True
    if signs == 0 and word_count > _HARDLY_ANY_WORDS:
        return False
    markup = _CHALLENGE_MARKUP.search(html)
    return markup is not None and markup[0] not in text


def may_be_shell(root: Element) -> bool:
    """Whether the page has scripts, and nothing to show beside its text. Asked before the tree is pruned."""
    if not any("json" not in script.get("type", "") for script in root.iter("script")):
        return False
    return all(_is_decoration(element) for element in root.iter(*_PICTURES))


def is_placeholder(root: Element, text: str) -> bool:
    """Whether the text only holds the place of content to come."""
    if _PLACEHOLDER.fullmatch(text):
        return True
    mounts = (
        element for element in root.iter("div", "app-root") if element.get("id", element.tag) in _MOUNT_POINTS
    )
    is_all_links = len(text) <= sum(len(text_of(link)) + 3 for link in root.iter("a"))
    return is_all_links and len(text) < 80 and any(not text_of(mount) for mount in mounts)


def _is_decoration(element: Element) -> bool:
    """A tracking pixel, a logo or a spinner."""
    is_aside = next(element.iterancestors("noscript", "header", "nav", "footer"), None) is not None
    return is_aside or bool(re.search("logo|spinner|load(er|ing)", element.get("src", "")))
