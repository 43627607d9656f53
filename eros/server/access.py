"""Whom the server answers, and whom it trusts."""

from collections.abc import Iterable
from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Network, ip_network

from eros.core.addresses import parse_ip

Network = IPv4Network | IPv6Network

LOOPBACK = (ip_network("127.0.0.0/8"), ip_network("::1"))


@dataclass(frozen=True)
class Access:
    """With no `allowed` networks, everybody is."""

    allowed: tuple[Network, ...] = ()
    trusted: tuple[Network, ...] = LOOPBACK

    def allows(self, host: str) -> bool:
        return not self.allowed or _within(host, self.allowed)

    def trusts(self, host: str) -> bool:
        return _within(host, self.trusted)


def _within(host: str, networks: Iterable[Network]) -> bool:
    address = parse_ip(host)
    return any(address in network for network in networks)
