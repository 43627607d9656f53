from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import json
from msgspec.structs import replace

from eros.core.addresses import Address
from eros.core.options import SummaryOptions
from eros.protocol.fields import Malformed
from eros.protocol.messages import DATAGRAM_BYTES, TOKEN_LENGTH, Ask, encode
from eros.protocol.orders import Order
from eros.protocol.requests import Request, batches
from eros.protocol.seal import ServerKey
from tests.protocol.damage import damaged

SITE = "http://example.org:8080"
OPTIONS = SummaryOptions("T", 0, 0, (), True, datetime(2026, 1, 31, tzinfo=UTC))
NAMED = Request(SITE, "other-bot", OPTIONS, ("gzip",), (f"{SITE}/a?b=c", f"{SITE}//d"), reply_key="k" * 43)
FEED = Request(SITE, prefix=f"{SITE}/docs/", cursor="1.2.abc")
KEY = ServerKey.generate().public
FARTHEST = Address(":".join(["abcd"] * 8), 65535)


@pytest.mark.parametrize("request_", [NAMED, FEED])
def test_a_request_survives_the_wire(request_):
    assert Request.decode(request_.encode()) == request_


def test_what_is_left_out_means_what_the_specification_says():
    request = Request.decode(b"Site: http://example.org\nRobot: x\nPrefix: /\n")
    assert request.options == SummaryOptions("A", 20, None, ("title", "h1", "h2", "h3", "meta"), False, None)
    assert request.encodings == ("gzip",)


def test_unknown_fields_parts_and_encodings_are_ignored():
    request = Request.decode(
        b"Site: http://a\nRobot: x\nURL: /\nMood: calm\nParts: 00,smell\nAccept: xz, zstd\n"
    )
    assert (request.options.parts, request.encodings) == (("title",), ("zstd", "gzip"))


def test_urls_are_read_as_a_browser_would():
    request = Request.decode(b"Site: HTTP://Example.org:80/\nRobot: x\nURL: /a/%2e%2e/../b c#d\n")
    assert (request.site, request.urls) == ("http://example.org", ("http://example.org/b%20c",))


@pytest.mark.parametrize(
    "rest",
    [
        "",
        "URL: /\nPrefix: /\n",
        "URL: @evil.example/\n",
        "URL: /\nType: Z\n",
        "URL: /\nDate: soon\n",
        "URL\n",
    ],
)
def test_a_malformed_request_is_refused(rest):
    with pytest.raises(Malformed):
        Request.decode(f"Site: {SITE}\nRobot: x\n{rest}".encode())


def test_a_url_of_another_site_cannot_be_sent():
    with pytest.raises(ValueError, match="is not on"):
        Request(SITE, urls=(f"{SITE}0/",)).encode()


@given(damaged(NAMED.encode()) | damaged(FEED.encode()))
def test_any_body_is_malformed_or_names_only_its_own_site(body):
    try:
        request = Request.decode(body)
    except Malformed:
        return
    assert all(url.startswith(request.site + "/") for url in request.urls or [request.prefix])


@given(st.lists(st.integers(0, 100) | st.integers(700, 1100), max_size=40), st.booleans())
def test_batches_keep_every_url_in_order_and_fit_a_datagram(lengths, sealed):
    urls = [f"{SITE}/{'x' * length}" for length in lengths]
    groups, too_long = batches(NAMED, urls, sealed)
    assert [url for group in groups for url in group] == [url for url in urls if url not in too_long]
    assert all(len(url) > 700 for url in too_long)
    for group in groups:
        order = Order.new(FARTHEST, KEY if sealed else None, replace(NAMED, urls=group))
        ask = Ask(order.id, "t" * TOKEN_LENGTH, order.key, FARTHEST, order.body())
        assert len(encode(ask)) <= DATAGRAM_BYTES


def test_batches_are_full():
    groups, _ = batches(Request(SITE), [f"{SITE}/{number:043}" for number in range(100)], sealed=False)
    assert [len(group) for group in groups] == [19] * 5 + [5]


def test_an_order_survives_json():
    order = Order.new(FARTHEST, KEY, NAMED)
    assert json.decode(json.encode(order), type=Order) == order
