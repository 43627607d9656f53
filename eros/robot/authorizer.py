"""Which sites get the user's credentials and headers."""

from collections.abc import Collection

from eros.core import urls
from eros.fetch import Fetcher
from eros.policy.scope import Start
from eros.runtime.database import Database
from eros.store import schemes


class Authorizer:
    """They go to the sites that this run names; if it names none, or `stays`, to all that were ever typed.

    They follow such a site from http to https. The store tells of that, so a later run need not see the
    redirect again.
    """

    def __init__(self, fetcher: Fetcher, database: Database, starts: Collection[Start], stays: bool) -> None:
        self._fetcher, self._database = fetcher, database
        self._named_only = bool(starts) and not stays
        for start in starts:
            fetcher.authorize(
                urls.origin(start.url), urls.credentials(start.url), in_clear=start.scheme_typed
            )

    async def authorize(self, origin: str) -> None:
        """Comes before each visit to a site."""
        if not self._fetcher.can_authorize:
            return
        await self._authorize_if_typed(origin)
        if urls.is_secure(origin) and not self._fetcher.has_credentials(origin):
            for former in await self._database.run(schemes.moved_from, origin):
                await self._authorize_if_typed(former)
                self._fetcher.follow_move(former, origin)

    async def _authorize_if_typed(self, origin: str) -> None:
        if not self._named_only and await self._database.run(schemes.is_typed, origin):
            is_guessed = await self._database.run(schemes.is_guessed, origin)
            self._fetcher.authorize(origin, in_clear=not is_guessed)
