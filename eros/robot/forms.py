"""Filling in a sign-in form, and reading the site's answer. This runs in a worker."""

import re
from collections.abc import Mapping
from itertools import takewhile
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlencode

from w3lib.encoding import html_to_unicode

from eros.core import urls
from eros.core.errors import ErosError
from eros.core.reasons import FailReason
from eros.core.responses import Response

if TYPE_CHECKING:
    from eros.summary.tree import Node

_FIELDS = ":is(input, select, textarea)[name]"
_TYPED = ":not([type=hidden], [type=checkbox], [type=submit])"
_PASSWORDS = "input[type=password]"
_BUTTONS = "input[type=submit], button:not([type]), button[type=submit]"
_ALERTS = "[role=alert], [class*=error], [id*=error]"
_HIDDEN = "script, style, template, noscript, body [hidden]"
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
    forms = [form for form in root.select("form") if _names(form) >= fields.keys()]
    if not forms:
        if page.status >= 400:
            raise ErosError(FailReason.HTTP(page.status))
        if named := [form for form in root.select("form") if form.select(_PASSWORDS)]:
            visible = sorted(_names(named[0], _TYPED))
            raise ErosError(f"its form has the fields {', '.join(visible)}, not {', '.join(fields)}")
        raise NoForm("it has no form with these fields; if a script makes one, add --render auto")
    # A form to register may have the same fields, and more.
    form = min(forms, key=lambda each: len(_names(each, _TYPED)))
    if not (form.attr("action") or form.attr("method")):
        raise ErosError("its form is sent by a script: add --render auto")
    values = [(name, value) for name, value in form.form_data() if name not in fields]
    values += fields.items()
    for button in form.select(_BUTTONS)[:1]:
        if (name := button.attr("name")) and name not in fields:
            values.append((name, button.attr("value") or ""))
    stated = root.select_one("base[href]")
    base = urls.resolve(page.url, "" if stated is None else stated.attr("href") or "") or page.url
    if not (action := urls.resolve(base, form.attr("action") or page.url)):
        raise ErosError("its form is sent by a script: add --render auto")
    action = urls.without_fragment(urls.without_credentials(action))
    query = urlencode(values, encoding=encoding, errors="xmlcharrefreplace")
    if (form.attr("method") or "").upper() == "POST":
        return Submission(action, "POST", query.encode())
    return Submission(f"{action.partition('?')[0]}?{query}")


def refusal(answer: Response, names: frozenset[str]) -> str | None:
    """Why the page where a sign-in has ended shows that it failed, in the site's words if it has any."""
    root = _parse(answer)[1]
    root.remove(_HIDDEN)
    lines = [line for each in root.strings if (line := " ".join(each.split()))]
    complaints = [line for line in lines if _COMPLAINT.search(line)]
    # A form that changes a password has several fields for it. A script's form may lack the element.
    is_asked_again = any(
        _names(each) >= names and len(each.select(_PASSWORDS)) <= 1 for each in root.select("form") or [root]
    )
    is_notice = sum(len(line.split()) for line in lines) <= _NOTICE_WORDS
    if not (is_asked_again or (complaints and is_notice)):
        return None
    alerts = (" ".join(each.text.split()) for each in root.select(_ALERTS))
    said = next(filter(None, (*alerts, *complaints)), None)
    return f'the site says "{said}"' if said else "the site showed the form again"


def greets(answer: Response) -> bool:
    """Whether the page looks like one for somebody who has signed in."""
    return bool(_GREETING.search(answer.body))


def _parse(page: Response) -> tuple[str, "Node"]:
    from eros.summary.parser import parse

    encoding, text = html_to_unicode(page.header("content-type"), page.body)
    root = parse(text).node
    # A form between a table's tags is left empty. A browser still sends the fields that follow it.
    for form in root.select(":is(table, tbody, tr) > form"):
        form.extend([*takewhile(lambda each: getattr(each, "tag", None) != "form", form.next_siblings)])
    return encoding, root


def _names(form: "Node", condition: str = "") -> set[str]:
    return {each.attr("name") or "" for each in form.select(_FIELDS + condition)}
