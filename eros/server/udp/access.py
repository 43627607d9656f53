"""Whom the server answers, and whom it trusts."""

from collections.abc import Iterable
from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Annotated

from eros.core.addresses import parse_ip
from eros.core.option_types import Option

Network = IPv4Network | IPv6Network

_LOOPBACK = (ip_network("127.0.0.0/8"), ip_network("::1"))


def _networks(text: str) -> tuple[Network, ...]:
    if not (words := text.replace(",", " ").split()):
        raise ValueError("it names no network")
    return tuple(ip_network(word, strict=False) for word in words)


@dataclass(frozen=True)
class AccessRules:
    """With no `allowed` networks, everybody is. A `denied` address is neither allowed nor trusted."""

    allowed: Annotated[
        tuple[Network, ...],
        Option("Answer only these networks.", "CIDR", _networks, name="allow", repeats=True, joins=True),
    ] = ()
    trusted: Annotated[
        tuple[Network, ...],
        Option(
            "Networks that may send one-line requests and PURGE, and ask for unlinked pages.",
            "CIDR|none",
            lambda text: () if text.lower() == "none" else _networks(text),
            name="trust",
            show=lambda networks: ", ".join(map(str, networks)),
            repeats=True,
            joins=True,
        ),
    ] = _LOOPBACK
    denied: Annotated[
        tuple[Network, ...],
        Option(
            "Refuse robots from these networks, by UDP and at the gateway.",
            "CIDR",
            _networks,
            name="deny",
            repeats=True,
            joins=True,
        ),
    ] = ()

    def denies(self, host: str) -> bool:
        return bool(self.denied) and _within(host, self.denied)

    def allows(self, host: str) -> bool:
        return (not self.allowed or _within(host, self.allowed)) and not self.denies(host)

    def trusts(self, host: str) -> bool:
        return _within(host, self.trusted) and not self.denies(host)


def _within(host: str, networks: Iterable[Network]) -> bool:
    address = parse_ip(host)
    return any(address in network for network in networks)
