"""From a parcel to what is stored of it, at the crawler or at a destination."""

from functools import partial

from eros.core import urls
from eros.core.records import USE_HTTP, Record
from eros.core.robots import ROBOT, Robots
from eros.fetch.errors import TooLarge
from eros.policy.rules import Rules
from eros.protocol.orders import Order
from eros.protocol.parcel import Parcel
from eros.protocol.requests import Request
from eros.robot.kit import Kit
from eros.robot.reading import stamped, summarized_here
from eros.store import pages, parcels


async def sort_out(kit: Kit, robots: Robots, order: Order, parcel: Parcel, moved: int) -> parcels.Delivery:
    now, rules = kit.reactor.seconds(), kit.options.plan.rules
    records, left_out = await kit.offload(partial(_wanted, order.request, parcel.records, rules, robots))
    limit = kit.options.max_size
    # HTTP lets the body of what is no document go unread, whatever its size.
    too_large = {
        each.url: str(TooLarge(limit))
        for each in records
        if each.links is not None and (each.size or 0) > limit
    }
    is_empty, records = not records, [record for record in records if record.url not in too_large]
    if selectors := kit.recipe.selectors:
        records = [await summarized_here(kit.workers, each, kit.summary, selectors) for each in records]
    arrivals = [pages.Arrival(stamped(each, "eros", now)) for each in records if each.verdict != USE_HTTP]
    use_http = [record.url for record in records if record.verdict == USE_HTTP]
    if is_empty:
        use_http = list(order.request.urls)  # Asking again would bring no more.
    return parcels.Delivery(
        order, parcel.head, arrivals, use_http, left_out, moved, parcels.Outline.of(parcel), None, too_large
    )


def _wanted(
    request: Request, records: tuple[Record, ...], rules: Rules, robots: Robots
) -> tuple[list[Record], list[str]]:
    """A server's records, held to what we asked for; and the URLs that only this run's rules keep out."""
    tidy = (record for record in records if urls.tidy(record.url) == record.url)
    if not request.prefix:
        asked = set(map(urls.key, request.urls))
        return [record for record in tidy if urls.key(record.url) in asked], []
    prefix = urls.key(request.prefix)
    kept, left_out = [], []
    for record in tidy:
        if urls.key(record.url).startswith(prefix) and robots.allows(record.url, ROBOT):
            if rules.refusal(record.url, None):
                left_out.append(record.url)
            else:
                kept.append(record)
    return kept, left_out
