"""Sharing out --max-pages among the visits, so that together they never pass it."""

from collections.abc import Callable
from math import inf
from typing import NamedTuple

Visitor = Callable[[], None]


class Claim(NamedTuple):
    """A visit has so many URLs in hand. It would take `wanted` more ahead of any with a lower priority."""

    in_hand: int = 0
    priority: float = 0.0
    wanted: int = 0


class Budget:
    """A visit is known by the function that wakes it, which is called when it may have some allowance again.

    `pages` is how many the crawl has.
    """

    def __init__(self, most: int | None) -> None:
        self.pages = self.in_hand = 0
        self.most = self._ceiling = (
            most  # The ceiling is lower while other robots have a part of what is left.
        )
        self._is_frozen = False
        self._claims: dict[Visitor, Claim] = {}
        self._ranked: dict[Visitor, Claim] = {}
        self._waiting: dict[Visitor, None] = {}

    @property
    def is_full(self) -> bool:
        return self.most is not None and self.pages >= self.most

    @property
    def is_spent(self) -> bool:
        """Whether this robot has used up its own part."""
        return self.pages == self._ceiling

    def allowance(self, visitor: Visitor) -> float:
        """How many more URLs it may take. There is no limit in a full crawl, which takes no new pages."""
        if self._ceiling is None or self.is_full:
            return inf
        priority = self._claims.get(visitor, Claim()).priority
        ahead = sum(other.wanted for other in self._ranked.values() if other.priority > priority)
        if self._is_frozen or (left := self._ceiling - self.pages - self.in_hand - ahead) <= 0:
            self._waiting[visitor] = None
            return 0
        return left

    def claim(self, visitor: Visitor, claim: Claim | None) -> None:
        """None for a visit that has ended."""
        if self.most is None or claim == (before := self._claims.get(visitor, Claim())):
            return
        for claims, is_kept in (self._claims, claim), (self._ranked, claim and claim.wanted):
            if claim and is_kept:
                claims[visitor] = claim
            else:
                claims.pop(visitor, None)
        now = claim or Claim()
        self.in_hand += now.in_hand - before.in_hand
        if now.in_hand < before.in_hand or now[1:] != before[1:]:
            self._wake()

    def count(self, pages: int) -> None:
        self.pages += pages
        if pages < 0 or self.is_full:
            self._wake()

    def freeze(self) -> None:
        """Nothing is handed out until `thaw`, while new sites or other robots are given their chance."""
        self._is_frozen = True

    def grant(self, pages: int, more: int) -> None:
        self.pages, self._ceiling = pages, pages + more

    def thaw(self) -> None:
        self._is_frozen = False
        self._wake()

    def _wake(self) -> None:
        waiting, self._waiting = self._waiting, {}
        for visitor in waiting:
            visitor()
