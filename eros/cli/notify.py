"""`eros notify`."""

import time
from itertools import islice
from pathlib import Path
from typing import Annotated

from eros.cli.commands import command_of
from eros.cli.starts import Pages, read_arguments
from eros.cli.terminal import say
from eros.core import urls
from eros.core.errors import ErosError, UsageError
from eros.core.option_types import path
from eros.core.text import counted, quoted
from eros.runtime.state import DEFAULT_STATE, is_claimed
from eros.server import notices
from eros.server.catalog.figures import unlisted
from eros.server.status import is_server_state, saved_status

_WAIT_SECONDS = 10


@command_of("notify")
def command(
    given: Pages, state: Annotated[Path, path("The server's state directory.", "DIR")] = DEFAULT_STATE
) -> None:
    """Tells a running or stopped server that these pages have changed or gone. It reads them again."""
    if not is_server_state(state):
        raise ErosError(f"no server keeps its state in {state}: give the server's own --state")
    site = saved_status(state).site
    typed = list(islice(read_arguments(given), notices.MOST_URLS + 1))
    if len(typed) > notices.MOST_URLS:
        raise UsageError(f"a notice takes up to {notices.MOST_URLS:,} URLs: give them in parts")
    changed = list(dict.fromkeys(_on(site, url) for url in typed))
    file = notices.leave(state, changed)
    if is_claimed(state) and _is_taken(file):
        say(f"Told the server of {counted(len(changed), 'URL')}.")
    else:
        when = "as soon as it can" if is_claimed(state) else "when it starts"
        say(f"Left a notice of {counted(len(changed), 'URL')}, which the server will take {when}.")
    if unknown := unlisted(state, [url for url in changed if url != f"{site}/robots.txt"]):
        others = f" and {counted(len(unknown) - 1, 'other')}" * (len(unknown) > 1)
        say(
            f"eros: the server has found no link to {unknown[0]}{others}."
            " To publish a new page, name the page or the sitemap that links to it."
        )


def _on(site: str, typed: str) -> str:
    url = urls.tidy(urls.resolve(site, typed) or typed)
    if not url.startswith(site + "/"):
        raise UsageError(f"{quoted(url)} is not on {site}, which is this server's site")
    return url


def _is_taken(file: Path) -> bool:
    """Waits, so that a script's next step can count on no old copy being served."""
    deadline = time.monotonic() + _WAIT_SECONDS
    while file.exists():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True
