"""What a user may set about HTTP."""

import os
import re
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

from eros import __version__
from eros.core import urls
from eros.core.configuration import read_saved
from eros.core.errors import UsageError
from eros.core.limits import MIB
from eros.core.option_types import Option, path, seconds
from eros.core.responses import Headers
from eros.core.text import decode_saved
from eros.fetch.cookies import GivenCookie, from_file

Credentials = tuple[str, str]

_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_UNSENDABLE = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]")
_OURS = frozenset({"host", "connection", "content-length", "transfer-encoding", "upgrade", "expect"})
# A key may go by any name, so it is the harmless headers that are listed.
_NO_SECRET = re.compile(
    r"accept(-.+)?|sec-(ch|fetch|gpc).*|user-agent|from|referer|origin|cache-control|pragma|dnt|x-requested-with"
)
_SOURCE = re.compile(r"env:(?P<variable>\w+)|file:(?!//)(?P<file>.+)")
# NAME:env:X is a name and a plain password, so a source follows an equals sign, as in a login's field.
_WITH_SOURCE = re.compile(r"([^:]*)=(env:\w+|file:(?!//)\S.*|text:.*)", re.DOTALL)
_FILE_BYTES = 8 * MIB


def secret(text: str) -> str:
    """The text itself, or what `env:VARIABLE` or `file:PATH` holds. After `text:`, all is text."""
    if not (source := _SOURCE.fullmatch(text)):
        return text.removeprefix("text:")
    if not (
        value := _read(source["file"]).rstrip("\r\n") if source["file"] else os.getenv(source["variable"])
    ):
        raise UsageError(f"{text} is empty" if source["file"] else f"{source['variable']} is not set")
    return value


def _read(file: str) -> str:
    """systemd names the folder of a service's secrets in a variable, and no shell expands a TOML file."""
    return decode_saved(read_saved(path("").parse(os.path.expandvars(file)), _FILE_BYTES))


def parse_header(text: str) -> tuple[str, str]:
    """Reads `Name: value`, `Name=env:VARIABLE` or `Name=file:PATH`."""
    if found := _WITH_SOURCE.fullmatch(text):
        return checked_header(found[1].strip(), secret(found[2]))
    name, colon, value = text.partition(":")
    if not colon:
        raise UsageError("a header is written as 'Name: value'")
    return checked_header(name.strip(), value)


def checked_header(name: str, value: str) -> tuple[str, str]:
    """Errors never show the value, which may be a secret."""
    if not _NAME.fullmatch(name):
        raise UsageError(f"{name[:60]!r} is not a header's name")
    if name.lower() in _OURS:
        raise UsageError(f"the header {name} cannot be set")
    if _UNSENDABLE.search(value.strip()):
        raise UsageError(f"the header {name} holds a line break or a control character")
    return name.lower(), value.strip()


def is_secret(name: str) -> bool:
    """Whether a header that the user gave may hold a password, a session or a key."""
    return not _NO_SECRET.fullmatch(name)


def parse_credentials(text: str) -> Credentials:
    if found := _WITH_SOURCE.fullmatch(text):
        return found[1], secret(found[2])
    name, colon, password = text.partition(":")
    if not colon:
        raise UsageError("credentials are written as USER:PASSWORD")
    return name, password


def _login_url(text: str) -> str:
    """A password goes unencrypted only if `http://` was typed."""
    url = urls.without_credentials(urls.typed(text))
    return url if urls.as_typed(text).startswith("http") else urls.typed("https:" + url.removeprefix("http:"))


def _login_field(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise UsageError("a field is written as NAME=VALUE, NAME=env:VARIABLE or NAME=file:PATH")
    return name, secret(value)


def basic(credentials: Credentials) -> str:
    return "Basic " + b64encode(":".join(credentials).encode(errors="surrogateescape")).decode()


CaFile = Annotated[Path | str | None, path("More certificates to trust.")]


@dataclass(frozen=True, kw_only=True)
class FetchOptions:
    """`headers`, `credentials` and `given_cookies` go only to the origins named to `Fetcher.authorize`.

    `environment` is where the proxy variables are read.
    """

    contact: Annotated[
        str | None, Option("Where an operator can reach you; it goes in the User-Agent.", "URL")
    ] = None
    ca_file: CaFile = None
    headers: Annotated[
        Headers,
        Option(
            "Sent to the start URLs' sites alone.", "'NAME: VALUE'", parse_header, name="header", repeats=True
        ),
    ] = field(default=(), repr=False)
    credentials: Annotated[
        Credentials | None,
        Option(
            "Basic auth, for the start URLs' sites alone.", "USER:PASSWORD", parse_credentials, name="auth"
        ),
    ] = field(default=None, repr=False)
    login: Annotated[str | None, Option("Sign in by the form on this page.", "URL", _login_url)] = None
    login_fields: Annotated[
        tuple[tuple[str, str], ...],
        Option(
            "What to type into that form. VALUE may be env:VARIABLE or file:PATH.",
            "NAME=VALUE",
            _login_field,
            name="login_field",
            repeats=True,
        ),
    ] = field(default=(), repr=False)
    given_cookies: Annotated[
        tuple[GivenCookie, ...],
        Option(
            "A browser's cookies.txt, for the start URLs' sites alone.",
            "FILE",
            lambda file: from_file(_read(file)),
            name="cookies",
        ),
    ] = field(default=(), repr=False)
    environment: Mapping[str, str] = field(default_factory=os.environ.copy, repr=False)
    timeout: Annotated[float, seconds("The wait for a reply; it grows on each retry.", 3600, 0.01)] = 30.0
    cookies: bool = True

    def __post_init__(self) -> None:
        if bool(self.login) != bool(self.login_fields):
            raise UsageError("--login and --login-field go together: give the form's page, and what to type")

    @property
    def login_sites(self) -> frozenset[str]:
        """The origin of `login`, and where that may move for https."""
        if not self.login:
            return frozenset()
        return frozenset({origin := urls.origin(self.login), origin.replace("http:", "https:", 1)})

    @property
    def user_agent(self) -> str:
        if not self.contact:
            return f"eros/{__version__}"
        contact = quote(self.contact.strip(), safe=" %/:@?#&=+,;", errors="replace")
        return f"eros/{__version__} (+{contact})"
