"""Crawling as a member: the signs that a login has expired, and the links that would end it."""

import re
from enum import Enum, auto
from urllib.parse import unquote

from msgspec import Struct

from eros.core import urls
from eros.core.digest import Content, Digest
from eros.core.records import Anchor
from eros.core.responses import Response
from eros.policy.traits import fingerprint

EXPIRED = "the site asks for a login, so the one that was given is missing or has expired"
SIGN_OUT = "following it would end the login"

# A page with more words than this has something of its own to say, beside a notice, a form or a script.
_NOTICE_WORDS = 120
_FORM_WORDS = 40
_SCRIPT_WORDS = 15

_OUT = r"(log|sign)[-_ ]?(me[-_ ])?(out|off)|abmelden|ausloggen|(se[-_ ])?d[eé]connex?(ion|cter)|uitloggen"
_OUT += r"|cerrar[-_ ]?sesi[oó]n|desconectar|sair|esci|wyloguj|logga[-_ ]?ut"
_OUT += r"|выйти|выход|ログアウト|退出(登录)?|로그아웃"
_OUT_AND_A_WORD = r"(logout(?!put)|signout|logoff)[-_]?[a-z0-9]+|(log|sign)[-_]out[-_][a-z0-9]+"
_IN = r"(log|sign)[-_ ]?(in|on)|sso|saml2?|oauth2?|authorize|authenticate|anmeld(en|ung)|connexion|inloggen"
# A whole segment, name or value. /blog/how-to-log-out is a page like any other.
_WHOLE = r"(?:^|[/?&;=:.])(?:wp-|user[-_]?|do[-_]?)?(?:{})(?:\.\w+)?(?:$|[/?&;=])"
_SIGN_OUT_URL = re.compile(
    _WHOLE.format(f"{_OUT}|{_OUT_AND_A_WORD}|sessions?/(destroy|delete|end)"), re.IGNORECASE
)
_SIGN_IN_URL = re.compile(_WHOLE.format(f"{_IN}|sessions?/new"), re.IGNORECASE)
_SIGN_OUT_TEXT = re.compile(rf"\W*({_OUT})\W*([(\[].*)?", re.IGNORECASE)
_SIGN_OUT_WHOM = re.compile(
    r"\W*((log|sign)[- ]?out|log ?off)[,:]?( (of|from|as)( [^\s?]+)?)?( [^\s?]+){1,2}", re.IGNORECASE
)
_SIGN_IN_TITLE = re.compile(rf"(^|[-–—|:·»] )({_IN})($| [-–—|:·‹]| to )", re.IGNORECASE)
_PASSWORD = re.compile(rb"""<input\b[^<>]*\btype\s*=\s*["']?password""", re.IGNORECASE)
_USER = re.compile(rb"""<input\b[^<>]*=\s*["']?(email|username)\b""", re.IGNORECASE)
_SCRIPT_TARGET = re.compile(rb"""\blocation(?:(?:\.href)?\s*=|\.(?:replace|assign)\()\s*["']([^"'\s]+)""")
_DEMAND = re.compile(
    r"(log|sign) ?in (to (view|see|continue|access|read)|required)|(be|are not) (logged|signed) in"
    r"|session (has )?(expired|timed out)",
    re.IGNORECASE,
)


class Weight(Enum):
    """How much a sign says by itself."""

    SLIGHT = auto()  # Members meet it every day, as with a page that is not theirs to see.
    SOME = auto()  # It may be a page of its own that has a form.
    PLAIN = auto()


class LoginSign(Struct, frozen=True):
    """An answer may be turning a visitor away. URLs that are turned away alike have the same `answer`."""

    answer: str
    weight: Weight


STATUS_SIGNS = {401: LoginSign("401", Weight.PLAIN), 403: LoginSign("403", Weight.SLIGHT)}


def is_sign_out(url: str) -> bool:
    return bool(_SIGN_OUT_URL.search(unquote(urls.target(url))))


def is_sign_in(url: str) -> bool:
    return bool(_SIGN_IN_URL.search(unquote(urls.target(url))))


def sign_outs(digest: Digest) -> tuple[str, ...]:
    """The links whose text says "Log out", whatever their URLs say. The digest must have its anchors."""
    said = (each.url for each in digest.inventory.anchors if _says_sign_out(each))
    return tuple(url for url in dict.fromkeys(map(urls.tidy, said)) if url != digest.url)


def _says_sign_out(link: Anchor) -> bool:
    if _SIGN_OUT_WHOM.fullmatch(link.text):  # Unless it is an article, whose URL spells out its title.
        name = urls.path(link.url).rstrip("/").rpartition("/")[2].lower()
        if not all(word in name for word in re.findall(r"\w+", link.text.lower())):
            return True
    return bool(_SIGN_OUT_TEXT.fullmatch(link.text))


def names_way_back(url: str, target: str) -> bool:
    """Whether a redirect's target is told in its query which page the visitor had asked for."""
    return urls.path(url) in unquote(target.partition("?")[2])


def leads_to_sign_in(url: str, target: str) -> bool:
    """Whether the URLs alone suggest it. The form may be on another site, or closed to robots."""
    return is_sign_in(target) or names_way_back(url, target)


def script_target(response: Response, digest: Digest) -> str | None:
    """Where a page that is little more than a script sends a browser."""
    if digest.content_type != "text/html" or (digest.content and digest.content.word_count > _SCRIPT_WORDS):
        return None
    found = _SCRIPT_TARGET.search(response.body) if response.status == 200 else None
    return urls.resolve(digest.url, found[1].decode(errors="replace")) if found else None


def page_sign(response: Response, digest: Digest) -> LoginSign | None:
    """Of a sign-in form, or a notice that asks for a login."""
    if response.status != 200 or digest.content_type != "text/html" or digest.location:
        return None
    said = digest.content or Content(hash="", title=digest.shell_title)
    is_titled = bool(_SIGN_IN_TITLE.search(said.title or ""))
    # A form that changes a password has several fields for it.
    if len(_PASSWORD.findall(response.body)) == 1:
        weight = Weight.PLAIN if is_titled or said.word_count <= _FORM_WORDS else Weight.SOME
    elif said.word_count > _NOTICE_WORDS:
        return None
    elif _DEMAND.search(said.text) or (is_titled and _USER.search(response.body)):
        weight = Weight.PLAIN
    elif said.word_count <= _FORM_WORDS and _USER.search(response.body):
        weight = Weight.SLIGHT
    else:
        return None
    unechoed = said.text.replace(urls.target(digest.url), "")
    return LoginSign(str(fingerprint([said.title or "", unechoed])), weight)


def redirect_sign(
    url: str, target: str, end: LoginSign | None, *, is_read: bool, is_temporary: bool
) -> LoginSign | None:
    """`is_read` is whether a page with content could be read behind the redirect, and `end` is its sign."""
    place = target.partition("?")[0]
    if (is_read and not end) or urls.target(target) == urls.target(
        url
    ):  # A page, or a whole site, has moved.
        return None
    weight, is_named = end.weight if end else Weight.SLIGHT, leads_to_sign_in(url, target)
    if weight is Weight.PLAIN or is_sign_in(target) or (is_named and (is_temporary or not end)):
        return LoginSign(place, Weight.PLAIN)
    return LoginSign(place, weight) if is_temporary or is_named else None
