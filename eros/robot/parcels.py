"""From an EROS request to what is stored of its parcel, at the crawler or at a destination."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from twisted.logger import Logger

from eros import summary
from eros.client import Order, UDPClient
from eros.client.client import Watch
from eros.core import urls
from eros.core.addresses import Address, Trust
from eros.core.records import AVOID, LISTINGS, SHELL, USE_HTTP, Record
from eros.core.robots import ROBOT, Robots
from eros.fetch.errors import TooLarge
from eros.policy.judge import Failed
from eros.policy.links import Discovery, FoundLink, Plan
from eros.policy.outcomes import Arrival, Failure, Outcome
from eros.policy.rendering import UNRENDERED, RenderOptions
from eros.policy.rules import Rules
from eros.policy.terms import under_terms
from eros.protocol.orders import Unreachable
from eros.protocol.parcel import Outline
from eros.protocol.requests import Request
from eros.robot.reading import leaves_work, stamped, summarized_here
from eros.runtime.tasks import Offload, Reactor
from eros.runtime.workers import Workers
from eros.store.batches import Delivery, Update
from eros.store.leases import Lease

_log = Logger()


@dataclass(eq=False)
class ParcelReader:
    reactor: Reactor
    client: UDPClient
    workers: Workers
    offload: Offload
    plan: Plan
    max_size: int
    rendering: RenderOptions = field(default_factory=RenderOptions)
    _counted: Counter[Address] = field(default_factory=Counter)
    _warned: set[str] = field(default_factory=set)
    _has_met_silence: bool = False
    _has_met_shell: bool = False

    @property
    def udp_seems_blocked(self) -> bool:
        """Whether a server has been out of reach, and no other has been heard."""
        return self._has_met_silence and not self._counted

    async def pull(
        self, lease: Lease, trust: Trust, robots: Robots, order: Order, watch: Watch
    ) -> tuple[Update, Outline]:
        """Raises AskFailed. The caller tells the client that the order is done, once it is stored."""
        try:
            parcel = await self.client.ask(order, watch)
        except Unreachable:
            self._has_met_silence = True
            raise
        moved = self.client.traffic[order.server].total - self._counted[order.server]
        self._counted[order.server] += moved
        delivery = Delivery(order.request, parcel.head, moved=moved, order=order)
        return await self.read(lease, trust, robots, parcel.records, delivery), parcel.outline

    async def read(
        self, lease: Lease, trust: Trust, robots: Robots, given: Sequence[Record], delivery: Delivery
    ) -> Update:
        """`delivery` need say only where the records came from."""
        plan, request, head = self.plan, delivery.request, delivery.head
        if head.summarizer != summary.VERSION and lease.origin not in self._warned:
            self._warned.add(lease.origin)
            _log.warn(
                "{site} has summarizer {theirs} and we have {ours}: records may differ by door",
                site=lease.origin,
                theirs=head.summarizer,
                ours=summary.VERSION,
            )
        records, left_out = await self.offload(partial(_wanted, request, given, plan.rules, robots))
        outcomes: list[Outcome] = []
        now, is_finished = self.reactor.seconds(), not leaves_work(plan.summary, plan.records)
        use_http = [] if records else list(request.urls)  # Asking again would bring no more.
        for record in records:
            # HTTP lets the body of what is no document go unread, whatever its size.
            is_too_large = record.links is not None and (record.size or 0) > self.max_size
            # HTTP can tell whether a 403 means "gone", and has a higher limit for a start URL's sitemap.
            if record.status == 403 or (is_too_large and record.skipped in LISTINGS):
                use_http.append(record.url)
                continue
            if is_too_large:
                outcomes.append(Failure(record.url, Failed(str(TooLarge(self.max_size)))))
                continue
            if not is_finished:
                record = await summarized_here(self.workers, record, plan.summary, plan.records)
            if record.verdict in (USE_HTTP, AVOID) or (
                self.rendering.is_on and self._is_ours_to_render(record)
            ):
                use_http.append(record.url)
            else:
                if record.shell and not self._has_met_shell:
                    self._has_met_shell = True
                    _log.warn("{url}: {warning}", url=record.url, warning=UNRENDERED)
                record = under_terms(record, robots, ROBOT, plan.records.purpose)
                outcomes.append(Arrival(stamped(record, "eros", now)))
        links = [FoundLink(url, Discovery()) for url in (*use_http, *left_out)]
        # A link check must ask for every URL that is linked to.
        heeds = not (plan.probe or plan.rules.mazes.no_mazes)
        avoided = [record.url for record in records if heeds and record.verdict == AVOID]
        delivery = delivery._replace(use_http=use_http, left_out=left_out, avoided=avoided)
        return Update(lease, trust, outcomes=outcomes, links=links, delivery=delivery)

    def _is_ours_to_render(self, record: Record) -> bool:
        is_page = record.content_type == "text/html" or bool(urls.route(record.url))
        is_shell = bool(record.shell) or record.skipped == SHELL  # An older server says only the second.
        return is_page and not record.rendered and self.rendering.wants(record.url, is_shell=is_shell)


def _wanted(
    request: Request, records: Sequence[Record], rules: Rules, robots: Robots
) -> tuple[list[Record], list[str]]:
    """A server's records, held to what we asked for; and the URLs that only this run's rules keep out."""
    tidy = (record for record in records if urls.tidy(record.url) == record.url)
    if not request.prefix:
        asked = set(map(urls.key, request.urls))
        return [record for record in tidy if urls.key(record.url) in asked], []
    kept, left_out = [], []
    for record in tidy:
        if urls.is_under(record.url, request.prefix) and robots.allows(record.url, ROBOT):
            if rules.refusal(record.url, None):
                left_out.append(record.url)
            else:
                kept.append(record)
    return kept, left_out
