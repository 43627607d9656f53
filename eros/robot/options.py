"""What a user may choose for one run of the robot."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from eros.core.limits import DOCUMENT_BYTES
from eros.fetch import Fetcher, FetchOptions
from eros.policy.leads import Plan
from eros.policy.politeness import Politeness
from eros.policy.revisit import DAY
from eros.protocol.discovery import Offer
from eros.runtime.tasks import Reactor
from eros.store.robots import RobotRole


@dataclass(frozen=True, kw_only=True)
class RobotOptions:
    """`summary` holds only the summary options that were given, by name; the store has the others.

    A robot that `stays` runs on when nothing is left, and revisits. `poll` is how often it looks in the
    store for what others have put there.
    """

    summary: Mapping[str, Any] = field(default_factory=dict)
    plan: Plan = field(default_factory=Plan)
    politeness: Politeness = field(default_factory=Politeness)
    fetch: FetchOptions = field(default_factory=FetchOptions)
    fetcher: Callable[[Reactor, FetchOptions], Fetcher] = Fetcher
    per_site: int = 1
    connections: int = 64
    max_size: int = DOCUMENT_BYTES
    max_pages: int | None = None
    topic: str | None = None
    eros: Offer | None = None
    no_eros: bool = False
    patience: float = 3600.0
    refresh: bool = False
    stays: bool = False
    history: float = 365 * DAY
    poll: float = 1.0
    role: RobotRole = "crawler"

    @property
    def is_selective(self) -> bool:
        """Whether each page may change which is fetched next, and so whether it is fetched at all."""
        return self.max_pages is not None or self.topic is not None

    @property
    def is_bounded(self) -> bool:
        """Whether a site's whole feed would be more than was asked for."""
        # A link check must not judge the pages that only an ignored one leads to.
        ignores = self.plan.probe is not None and bool(self.plan.rules.exclude)
        return self.is_selective or self.plan.rules.depth is not None or ignores
