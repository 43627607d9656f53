"""Crawling as a member: the signs that a login has expired, and the links that would end it."""

import re
from urllib.parse import unquote

from eros.core import urls
from eros.core.digest import Digest
from eros.core.responses import Response

EXPIRED = "the site asks for a login, so the one that was given is missing or has expired"
SIGN_OUT = "following it would end the login"

# A page with more words than this has something of its own to say, beside any form in its margin.
_FEW_WORDS = 120

_OUT = r"(log|sign)[-_ ]?(me[-_ ])?(out|off)|abmelden|ausloggen|(se[-_ ])?d[eé]connex?(ion|cter)|uitloggen"
_OUT += r"|cerrar[-_ ]?sesi[oó]n|desconectar|sair|esci|wyloguj|logga[-_ ]?ut"
_OUT += r"|выйти|выход|ログアウト|退出(登录)?|로그아웃"
_IN = r"(log|sign)[-_ ]?(in|on)|sso|saml2?|oauth2?|authorize|authenticate|anmeld(en|ung)|connexion|inloggen"
# A whole segment, name or value. /blog/how-to-log-out is a page like any other.
_WHOLE = r"(?:^|[/?&;=:.])(?:wp-|user[-_]?|do[-_]?)?(?:{})(?:\.\w+)?(?:$|[/?&;=])"
_SIGN_OUT_URL = re.compile(_WHOLE.format(f"{_OUT}|sessions?/(destroy|delete|end)"), re.IGNORECASE)
_SIGN_IN_URL = re.compile(_WHOLE.format(f"{_IN}|sessions?/new"), re.IGNORECASE)
_SIGN_OUT_TEXT = re.compile(rf"\W*({_OUT})\W*([(\[].*)?", re.IGNORECASE)
_PASSWORD = re.compile(rb"""<input\b[^<>]*\btype\s*=\s*["']?password""", re.IGNORECASE)
_DEMAND = re.compile(
    r"(log|sign) ?in (to (view|see|continue|access|read)|required)|(be|are not) (logged|signed) in"
    r"|session (has )?(expired|timed out)",
    re.IGNORECASE,
)


def is_sign_out(url: str) -> bool:
    return bool(_SIGN_OUT_URL.search(unquote(urls.target(url))))


def is_sign_in(url: str) -> bool:
    return bool(_SIGN_IN_URL.search(unquote(urls.target(url))))


def sign_outs(digest: Digest) -> tuple[str, ...]:
    """The links whose text says "Log out", whatever their URLs say. The digest must have its anchors."""
    said = (each.url for each in digest.inventory.anchors if _SIGN_OUT_TEXT.fullmatch(each.text))
    return tuple(url for url in dict.fromkeys(map(urls.tidy, said)) if url != digest.url)


def names_way_back(url: str, target: str) -> bool:
    """Whether a redirect's target is told in its query which page the visitor had asked for."""
    return urls.path(url) in unquote(target.partition("?")[2])


def leads_to_sign_in(url: str, target: str) -> bool:
    """Going by the URLs alone, since the form may be on another site, or closed to robots."""
    is_elsewhere = urls.host(target) != urls.host(url)
    return not is_sign_in(url) and (is_sign_in(target) or (is_elsewhere and names_way_back(url, target)))


def asks_password(response: Response) -> bool:
    return bool(_PASSWORD.search(response.body))


def demands_login(response: Response, digest: Digest) -> bool:
    """Whether an answer turns a visitor away who has not signed in."""
    if response.status in (401, 403):
        return not digest.obstacle
    if digest.location:
        return leads_to_sign_in(digest.url, digest.location)
    if not digest.content or digest.content.word_count > _FEW_WORDS or is_sign_in(digest.url):
        return False
    # A form that changes a password has several fields for it.
    return len(_PASSWORD.findall(response.body)) == 1 or bool(_DEMAND.search(digest.content.text))
