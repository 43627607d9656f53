import pytest

from eros.core.errors import UsageError
from eros.protocol.discovery import Offer, usable_offers

KEY = "aB-_" * 10 + "xyz"


@pytest.mark.parametrize(
    ("text", "offer"),
    [
        ("udp://example.org", Offer("example.org", 2100)),
        (" UDP://Example.ORG:80/ further words", Offer("example.org", 80)),
        (f"udp://[2001:DB8::1]:9/{KEY}", Offer("2001:db8::1", 9, KEY)),
        ("udp://bücher.example", Offer("xn--bcher-kva.example")),
        ("udp://0x7f.1", Offer("127.0.0.1")),
    ],
)
def test_an_offer_is_read_and_written_back(text, offer):
    assert Offer.parse(text) == offer == Offer.parse(str(offer))


@pytest.mark.parametrize(
    "text",
    [
        "",
        "a:2100",
        "quic://a",
        "udp://",
        "udp://a:0",
        "udp://a:70000",
        "udp://a/short",
        "udp://u@a",
        "udp://[x]",
    ],
)
def test_a_bad_offer_is_named_in_the_error(text):
    with pytest.raises(UsageError) as caught:
        Offer.parse(text)
    assert repr(text) in str(caught.value)


def test_unknown_schemes_are_passed_over_and_https_needs_a_key():
    lines = ["quic://a", "udp://b", f"udp://c/{KEY}"]
    assert [offer.host for offer in usable_offers(lines, "http://a")] == ["b", "c"]
    assert [offer.host for offer in usable_offers(lines, "https://a")] == ["c"]
