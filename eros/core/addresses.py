"""Network addresses, and which of them the web may send a robot to."""

from enum import IntEnum
from functools import cache, lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any, NamedTuple

IP = IPv4Address | IPv6Address

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Cloud metadata services that sit outside the link-local ranges.
_METADATA = frozenset(map(ip_address, ["fd00:ec2::254", "100.100.100.200", "168.63.129.16"]))

# These questions come with every request, and ipaddress is slow.
_remembered = lru_cache(maxsize=1024)


class Address(NamedTuple):
    """One end of a UDP exchange. `host` is numeric, and never an IPv4 address in IPv6 form."""

    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @classmethod
    def parse(cls, text: str, default_port: int) -> "Address":
        """Reads `ADDRESS[:PORT]`, with an IPv6 address in brackets. Raises ValueError."""
        host, colon, port = text.rpartition(":")
        if not colon or text.endswith("]"):
            host, port = text, str(default_port)
        if not 0 < int(port) < 65536:
            raise ValueError(f"{port} is not a port")
        return cls(str(parse_ip(host.strip("[]"))), int(port))


class Trust(IntEnum):
    """How the robot came to a site, which decides the addresses that it may have."""

    PUBLIC = 0  # a public site led there
    LOCAL = 1  # a trusted site on a private or loopback address led there
    TYPED = 2  # the user named it


def parse_ip(text: str) -> IP:
    address = ip_address(text)
    return (isinstance(address, IPv6Address) and address.ipv4_mapped) or address


@_remembered
def is_numeric(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True


@_remembered
def is_public(host: str) -> bool:
    """Whether this is a global unicast address."""
    address = _final(parse_ip(host))
    routed = address.version == 4 or address in _GLOBAL_UNICAST
    return routed and address.is_global and not address.is_multicast and address not in _METADATA


@_remembered
def permits(trust: Trust, name: str, host: str) -> bool:
    """Whether a robot may contact the address `host`, to which `name` resolved."""
    if is_public(host) or (trust is Trust.TYPED and is_numeric(name)):
        return True
    address = _final(parse_ip(host))
    special = address.is_link_local or address.is_multicast or address.is_unspecified or address in _METADATA
    return trust >= Trust.LOCAL and not special


def passed_on(trust: Trust, host: str | None) -> Trust:
    """The trust that a site at the address `host` gives to the sites that it leads to."""
    return Trust.LOCAL if trust >= Trust.LOCAL and host and not is_public(host) else Trust.PUBLIC


def network(host: str) -> str:
    """What counts as one sender: an IPv4 address, or the /56 that an IPv6 customer is given."""
    return str(ip_network((host, 56), strict=False)) if ":" in host else host


def _final(address: IP) -> IP:
    """The IPv4 address at the far end of a tunnel or translator, if this names one."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.sixtofour or address


def is_localhost(name: str) -> bool:
    """RFC 6761 keeps these names for loopback, whatever DNS says."""
    return name.removesuffix(".").rpartition(".")[2] == "localhost"


def is_loopback(host: str) -> bool:
    return parse_ip(host).is_loopback if is_numeric(host) else is_localhost(host)


def registered_domain(name: str) -> str | None:
    """What its owner registered; None for a name such as co.uk, under which strangers have theirs."""
    domain: str | None = _public_suffixes().privatesuffix(name)
    return domain


@cache
def _public_suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()
