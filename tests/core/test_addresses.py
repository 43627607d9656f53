import pytest

from eros.core.addresses import Address, Trust, network, passed_on, permits

PUBLIC = ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::5db8:d822"]
PRIVATE = ["127.0.0.1", "10.0.0.1", "100.64.0.1", "::1", "fd12::1", "::ffff:127.0.0.1", "2002:a00:1::"]
SPECIAL = ["169.254.169.254", "fe80::1", "224.0.0.1", "0.0.0.0", "64:ff9b::a9fe:a9fe", "fd00:ec2::254"]


@pytest.mark.parametrize(
    ("trust", "allowed"),
    [(Trust.PUBLIC, PUBLIC), (Trust.LOCAL, PUBLIC + PRIVATE), (Trust.TYPED, PUBLIC + PRIVATE)],
)
def test_trust_decides_what_a_name_may_resolve_to(trust, allowed):
    assert [host for host in PUBLIC + PRIVATE + SPECIAL if permits(trust, "name.test", host)] == allowed


def test_only_a_typed_address_may_be_link_local():
    assert [trust for trust in Trust if permits(trust, "fe80::1", "fe80::1")] == [Trust.TYPED]


def test_only_a_trusted_private_site_passes_trust_on():
    assert passed_on(Trust.TYPED, "10.0.0.1") is Trust.LOCAL
    assert passed_on(Trust.TYPED, "93.184.216.34") is Trust.PUBLIC
    assert passed_on(Trust.TYPED, None) is Trust.PUBLIC


def test_an_ipv6_customer_is_one_sender():
    assert network("2001:db8:0:1::1") == network("2001:db8:0:ff::2") != network("2001:db8:0:100::1")


@pytest.mark.parametrize(
    ("text", "address"),
    [("127.0.0.1", ("127.0.0.1", 9)), ("[::1]", ("::1", 9)), ("[::ffff:127.0.0.1]:7", ("127.0.0.1", 7))],
)
def test_an_address_is_read_with_or_without_its_port(text, address):
    assert Address.parse(text, 9) == address


@pytest.mark.parametrize("text", ["example.org:1", "127.0.0.1:0", "127.0.0.1:70000", ""])
def test_a_bad_address_is_refused(text):
    with pytest.raises(ValueError, match=r"port|address"):
        Address.parse(text, 9)
