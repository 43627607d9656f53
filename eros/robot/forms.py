"""Filling in a sign-in form, and reading the site's answer. This runs in a worker."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlencode

from w3lib.encoding import html_to_unicode

from eros.core import urls
from eros.core.errors import ErosError
from eros.core.reasons import FailReason
from eros.core.responses import Response

if TYPE_CHECKING:
    from lxml.html import HtmlElement

_FIELDS = ".//*[self::input or self::select or self::textarea]"
_TYPED = "[not(@type='hidden' or @type='checkbox' or @type='submit')]"
_PASSWORDS = ".//input[translate(@type, 'PASWORD', 'pasword') = 'password']"
_BUTTONS = ".//input[@type='submit'] | .//button[not(@type) or @type='submit']"
_ALERTS = "//*[@role='alert' or contains(@class, 'error') or contains(@id, 'error')]"
_WRONG, _WHAT = r"invalid|incorrect|wrong|bad|failed", r"password|credentials|user ?name|(log|sign)[- ]?in"
_COMPLAINT = re.compile(rf"\b({_WRONG})\b.{{0,30}}({_WHAT})|({_WHAT}).{{0,20}}\b({_WRONG})\b", re.IGNORECASE)
_GREETING = re.compile(rb"welcome|success|(log|sign)[-_ ]?(out|off)|http-equiv=.?refresh", re.IGNORECASE)
# A longer page may speak of a failed login among other things.
_NOTICE_WORDS = 60


class NoForm(ErosError):
    """The page does not ask for a password, as many do not of one who is signed in."""


class Submission(NamedTuple):
    url: str
    method: str = "GET"
    body: bytes = b""


def fill_in(page: Response, fields: Mapping[str, str]) -> Submission:
    """What a browser would send for the form that has these fields. Raises ErosError."""
    encoding, root = _parse(page)
    forms = [form for form in root.forms if _names(form) >= fields.keys()]
    if not forms:
        if page.status >= 400:
            raise ErosError(FailReason.HTTP(page.status))
        if named := [form for form in root.forms if form.xpath(_PASSWORDS)]:
            visible = sorted(_names(named[0], _TYPED))
            raise ErosError(f"its form has the fields {', '.join(visible)}, not {', '.join(fields)}")
        raise NoForm("it has no form with these fields; if a script makes one, add --render auto")
    # A form to register may have the same fields, and more.
    form = min(forms, key=lambda each: len(_names(each, _TYPED)))
    if not (form.get("action") or form.get("method")):
        raise ErosError("its form is sent by a script: add --render auto")
    for empty in form.xpath(".//input[not(@value or @type='checkbox' or @type='radio')]"):
        empty.set("value", "")  # lxml would leave it out.
    values = [(name, value or "") for name, value in form.form_values() if name not in fields]
    values += fields.items()
    for button in form.xpath(_BUTTONS)[:1]:
        if (name := button.get("name")) and name not in fields:
            values.append((name, button.get("value", "")))
    base = urls.resolve(page.url, root.xpath("string(//base/@href)")) or page.url
    if not (action := urls.resolve(base, form.get("action") or page.url)):
        raise ErosError("its form is sent by a script: add --render auto")
    action = urls.without_fragment(urls.without_credentials(action))
    query = urlencode(values, encoding=encoding, errors="xmlcharrefreplace")
    if form.method == "POST":
        return Submission(action, "POST", query.encode())
    return Submission(f"{action.partition('?')[0]}?{query}")


def refusal(answer: Response, names: frozenset[str]) -> str | None:
    """Why the page where a sign-in has ended shows that it failed, in the site's words if it has any."""
    root = _parse(answer)[1]
    for hidden in root.xpath("//script | //style | //template | //noscript | //body//*[@hidden]"):
        hidden.drop_tree()
    lines = [line for each in root.itertext() if (line := " ".join(each.split()))]
    complaints = [line for line in lines if _COMPLAINT.search(line)]
    # A form that changes a password has several fields for it. A script's form may lack the element.
    is_asked_again = any(
        _names(each) >= names and len(each.xpath(_PASSWORDS)) <= 1 for each in root.xpath("//form") or [root]
    )
    is_notice = sum(len(line.split()) for line in lines) <= _NOTICE_WORDS
    if not (is_asked_again or (complaints and is_notice)):
        return None
    alerts = (" ".join(each.text_content().split()) for each in root.xpath(_ALERTS))
    said = next(filter(None, (*alerts, *complaints)), None)
    return f'the site says "{said}"' if said else "the site showed the form again"


def greets(answer: Response) -> bool:
    """Whether the page looks like one for somebody who has signed in."""
    return bool(_GREETING.search(answer.body))


def _parse(page: Response) -> tuple[str, "HtmlElement"]:
    from lxml import html

    encoding, text = html_to_unicode(page.header("content-type"), page.body)
    # lxml refuses a document with no element.
    source = (text + "<p>").encode(errors="replace")
    return encoding, html.document_fromstring(source, html.HTMLParser(encoding="utf-8"))


def _names(form: "HtmlElement", condition: str = "") -> set[str]:
    return set(form.xpath(f"{_FIELDS}{condition}/@name"))
