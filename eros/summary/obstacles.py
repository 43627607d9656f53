"""Pages that stand in for the real one: challenges to robots, and shells that only a script fills."""

import re

from eros.core.responses import Response
from eros.summary.index import PageIndex
from eros.summary.tree import Element, has_text, has_text_outside, select

CHALLENGE = "a challenge page: the site asks for proof of a browser or a person"
STILL_EMPTY = "the page is still empty when its scripts have run"

# A page with more words than this has something of its own to say.
FEW_WORDS = 120
_HARDLY_ANY_WORDS = 40

_CHALLENGE_TITLE = re.compile(
    r"\W*(just a moment|one moment|one more step|please wait|attention required|access denied|security check"
    r"|checking (your browser|if)|(human|bot|browser) (verification|check)|verif\w+ (that )?you are"
    r"|captcha|are you (a )?(robot|human)|robot (check|or human)|making sure you.re not a bot"
    r"|pardon our interruption|ddos.guard|client challenge|vercel security checkpoint"
    r"|access to this page has been denied)",
    re.IGNORECASE,
)
# What only a challenge says, and what an ordinary form may say too.
_CHALLENGE_WORDING = re.compile(
    r"checking (your browser|if the site connection)|enable (javascript|js) and (cookies|disable any ad)"
    r"|review the security of your connection|unusual traffic from your|ddos protection by|verifying you are"
    r"|think you were a bot|request is being verified|incapsula incident"
)
_CAPTCHA_WORDING = re.compile(
    r"(verify|confirm|prove|sure) (that )?you( are|.re) (a |not a )?(human|robot|bot)"
    r"|complete the (security check|captcha)|press (&|and) hold"
)
_CHALLENGE_MARKUP = (
    *("_cf_chl_", "cf-browser-verification", "/orchestrate/chl_", 'id="challenge-form"', "anubis_challenge"),
    *("captcha-delivery.com", "px-captcha", "_Incapsula_Resource?CWUDNSAI", "gokuProps", "sucuri_cloudproxy"),
    *("ddos-guard/js-challenge", "/.well-known/sgcaptcha", "/errors/validateCaptcha"),
)

_SENTENCE = re.compile(r"\w[^.!…\n]*")
_PLACEHOLDER = re.compile(
    r"javascript|your browser|enable it|^((loading( app\w*| page| content)?|please wait|sorry)\W*)+$",
    re.IGNORECASE,
)
_PLEA = re.compile(r"enable|turn on|require|need|disabled|without|loading|wait", re.IGNORECASE)
_MOUNT_POINTS = frozenset({"root", "app", "__next", "__nuxt", "___gatsby", "app-root", "svelte"})
_TRAILING_OFF = r"(\s*|\b[^<>]{0,40}(\.\.\.|…|&hellip;)\s*)<"
_MOUNT_POINT = (
    f":is(div, main, app-root):is({', '.join(f'#{name}' for name in _MOUNT_POINTS)}), app-root:not([id])"
)
# A place for a script to fill, a notice that it is about to, or a script that writes markup.
_AWAITS_SCRIPTS = {  # Each is sought only in a page that has its word, which is far quicker to find.
    "id=": re.compile(
        rf"""id=(?<!\wid=)["']?({"|".join(sorted(_MOUNT_POINTS))})(["'\s][^<>]{{0,200}})?>\s*</"""
    ),
    "-app": re.compile(r"<[a-z-]{1,30}-app\b[^<>]{0,200}>\s*</"),
    "-root": re.compile(r"<[a-z-]{1,30}-root\b[^<>]{0,200}>\s*</"),
    "loading": re.compile(rf">\s*+loading{_TRAILING_OFF}"),
    "please wait": re.compile(rf">\s*+please wait{_TRAILING_OFF}"),
    "html": re.compile(r"\.in(nerhtml\s*\+?=|sertadjacenthtml\()"),
    "document.write(": re.compile(r"""document\.write\((?!\s*(unescape|['"]<s))"""),
}
_SCRIPT = re.compile(r"<script\b(?![^<>]{0,200}json)")
_DECORATION = re.compile(r"\b(logo|spinner|loader|loading)")
_PICTURES = ("img", "frame", "iframe", "video", "audio", "object", "embed", "canvas", "input", "area")


def is_announced_challenge(response: Response) -> bool:
    return response.header("cf-mitigated") == "challenge" or bool(response.header("x-amzn-waf-action"))


def is_challenge(html: str, title: str, text: str, word_count: int) -> bool:
    """Any one sign also turns up in real pages, so it takes two. A bare page's script may be the second."""
    if word_count > FEW_WORDS:
        return False
    named = _CHALLENGE_TITLE.match(title)
    said = text.lower()
    worded = _CHALLENGE_WORDING.search(html.lower() if named else said)  # It may stand in a noscript.
    signs = bool(named) + bool(worded or _CAPTCHA_WORDING.search(said))
    is_bare = word_count <= _HARDLY_ANY_WORDS
    if signs == 2 or not (signs or is_bare):
        return signs == 2
    is_certain = worded or (named and not any(map(str.isalnum, title[named.end() :])))
    if is_certain and is_bare and "<script" in html.lower():
        return True
    return any(mark in html and mark not in text for mark in _CHALLENGE_MARKUP)


def awaits_scripts(html: str) -> bool:
    """Whether a page of few words expects a script to bring the rest."""
    source = html.encode(errors="replace").lower().decode()
    signs = (word in source and sign.search(source) for word, sign in _AWAITS_SCRIPTS.items())
    return bool(_SCRIPT.search(source) and any(signs))


def may_be_shell(index: PageIndex, *, rendered: bool = False) -> bool:
    """Whether the page has scripts, and nothing to show beside its text. Asked before the tree is pruned."""
    if not (rendered or any("json" not in (script.attr("type") or "") for script in index.nodes("script"))):
        return False
    # A tracking pixel, a logo or a spinner is only decoration.
    return all(
        node.closest("noscript, header, nav, footer") is not None
        or _DECORATION.search(node.attr("src") or "")
        for node in index.nodes(*_PICTURES)
    )


def is_placeholder(root: Element, text: str) -> bool:
    """Whether the text only holds the place of content to come."""
    if not text or (
        all(_PLACEHOLDER.search(each[0]) for each in _SENTENCE.finditer(text)) and _PLEA.search(text)
    ):
        return True
    if all(map(has_text, select(root, _MOUNT_POINT))):
        return False
    return not has_text_outside(root, frozenset(root.iter("header", "nav", "footer")))
