"""Which http sites were typed without a scheme, and which have moved to https."""

from collections.abc import Collection

from eros.core import urls
from eros.core.addresses import Trust
from eros.policy.scope import Start
from eros.runtime.connection import Connection
from eros.store.keys import site_key

# Followed by an origin, it names a row of the settings.
_GUESSED = "guessed "


def note(db: Connection, starts: Collection[Start]) -> None:
    """How a site is typed now replaces how it was typed before."""
    typed, guessed = set[str](), set[str]()
    for start in starts:
        (typed if start.scheme_typed else guessed).add(_GUESSED + urls.origin(start.url))
    db.many(
        "INSERT INTO settings (name, value) VALUES ($1, 'true') ON CONFLICT DO NOTHING",
        [(name,) for name in sorted(guessed)],
    )
    db.many("DELETE FROM settings WHERE name = $1", [(name,) for name in sorted(typed)])


def is_typed(db: Connection, origin: str) -> bool:
    return bool(db.value("SELECT trust FROM sites WHERE site = $1", site_key(origin)) == Trust.TYPED)


def is_guessed(db: Connection, origin: str) -> bool:
    return bool(db.value("SELECT 1 FROM settings WHERE name = $1", _GUESSED + origin))


def moved_from(db: Connection, origin: str) -> list[str]:
    """The typed http sites, on the same host, whose start URLs lead to this https site."""
    rows = db.all("SELECT referrer FROM urls WHERE site = $1 AND start IS NOT NULL", site_key(origin))
    # A URL that was itself typed keeps no referrer.
    formers = {urls.origin(referrer or origin.replace("https", "http", 1) + "/") for (referrer,) in rows}
    return [
        former
        for former in sorted(formers)
        if not urls.is_secure(former) and urls.host(former) == urls.host(origin) and is_typed(db, former)
    ]
