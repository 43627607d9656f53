"""Which pages go through a browser, and when one has settled there."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Annotated, Literal, get_args

from msgspec import Struct

from eros.core import urls
from eros.core.errors import ErosError, UsageError
from eros.core.option_types import Option, choice, seconds
from eros.core.records import SHELL
from eros.core.responses import Response
from eros.policy.judge import Failed

RenderMode = Literal["never", "auto", "always"]

NEEDS_RENDERING = f"{SHELL}. To run them, add --render auto"
UNRENDERED = f"{NEEDS_RENDERING} (and --refresh, in this crawl)"

# A page has settled when nothing has happened on it for this long.
_QUIET_SECONDS = 0.5
# And for this many glances, which on a busy machine take longer, as do the page's scripts.
_QUIET_GLANCES = 4
# The wait for what may never come: an end to "Loading...", to a long poll, or to a ticker's changes.
_PATIENCE_SECONDS = 5.0
# A press may take this long to show any effect.
_PRESS_SECONDS = 2.0
# A path that has been answered so many times, with nothing done by us meanwhile, is being polled.
_POLLS = 3


@dataclass(frozen=True, kw_only=True)
class RenderOptions:
    render: Annotated[
        RenderMode,
        choice("Run pages' scripts in Chromium; auto is for those that need it.", get_args(RenderMode)),
    ] = "never"
    wait_for: Annotated[str | None, Option("Wait for this element in a rendered page.", "CSS")] = None
    click: Annotated[
        tuple[str, ...], Option("Press this in a rendered page, while that brings more.", "CSS", repeats=True)
    ] = ()
    render_timeout: Annotated[float, seconds("The longest that a page may take to render.", 3600, 1)] = 30.0
    browser: Annotated[str | None, Option("Chromium or Chrome, if it is not on PATH.", "PROGRAM")] = None

    def __post_init__(self) -> None:
        if not self.is_on and (self.wait_for or self.click):
            raise UsageError("--wait-for and --click work in a browser: give --render auto or always too")

    @property
    def is_on(self) -> bool:
        return self.render != "never"

    def wants(self, url: str, *, is_shell: bool) -> bool:
        """Whether the web page at this URL is to be rendered."""
        return self.is_on and (is_shell or self.render == "always" or bool(urls.route(url)))


def can_render(response: Response) -> bool:
    is_html = "html" in (response.header("content-type") or "text/html").lower()
    return response.status == 200 and is_html and bool(response.body) and not response.is_rendered


def not_rendered(error: ErosError) -> Failed:
    return Failed(f"it could not be rendered: {error}", 200)


class Glance(Struct, frozen=True):
    """What a page shows at one moment. `size` counts its text and links, and `scrolled` our steps down it."""

    size: int = 0
    scrolled: int = 0
    is_parsed: bool = True
    is_loading: bool = False
    lacks_awaited: bool = False


@dataclass(eq=False)
class Settling:
    """Takes a page's requests, and glances at it, and says when it is done."""

    last: Glance = field(default_factory=Glance)
    _changed_at: float = 0.0
    _active_at: float = 0.0
    _quiet_glances: int = 0
    _pressed_at: float | None = None
    _pending: set[str] = field(default_factory=set)
    _answered: Counter[str] = field(default_factory=Counter)

    def asked(self, request: str, url: str) -> None:
        if self._answered[_without_query(url)] < _POLLS:
            self._pending.add(request)

    def answered(self, request: str, url: str, now: float) -> None:
        if request in self._pending:
            self._pending.remove(request)
            self._answered[_without_query(url)] += 1
            self._active_at, self._quiet_glances = now, 0

    def pressed(self, now: float) -> None:
        self._pressed_at = now
        self._acted(now)

    def is_settled(self, glance: Glance, now: float) -> bool:
        last, self.last = self.last, glance
        if glance.scrolled != last.scrolled or not (glance.is_parsed and self._active_at):
            self._acted(now)
        if glance.size != last.size:
            self._changed_at, self._quiet_glances = now, 0
        self._quiet_glances += 1
        if glance.lacks_awaited or (self._pending and glance.is_loading):
            return False
        unchanged, idle = now - self._changed_at, now - self._active_at
        if self._pending or glance.is_loading:
            return min(unchanged, idle) >= _PATIENCE_SECONDS
        if self._changed_at == self._pressed_at:
            return idle >= _PRESS_SECONDS
        is_quiet = min(unchanged, idle) >= _QUIET_SECONDS and self._quiet_glances > _QUIET_GLANCES
        return is_quiet or idle >= _PATIENCE_SECONDS

    def _acted(self, now: float) -> None:
        self._changed_at = self._active_at = now
        self._quiet_glances = 0
        self._answered.clear()


def _without_query(url: str) -> str:
    return url.partition("?")[0]
