"""How many hosts each of several robots should hold."""

from collections.abc import Sequence
from math import ceil, floor
from typing import NamedTuple


class Member(NamedTuple):
    """A robot that has so many connections, room for so many sites, and holds so many hosts."""

    connections: int
    room: int
    hosts: int = 0


def share(own: Member, peers: Sequence[Member], unclaimed: int) -> int:
    """Its part of the hosts that have work, by its connections.

    It is rounded up, so that no host is left over; but down while any peer has less than that.
    """
    members = own, *peers
    hosts = unclaimed + sum(member.hosts for member in members)
    connections = sum(member.connections for member in members)

    def least(member: Member) -> int:
        return min(max(floor(hosts * member.connections / connections), 1), member.room)

    if any(peer.hosts < least(peer) for peer in peers):
        return least(own)
    # What a full peer has no room for is anyone's.
    full = [peer for peer in peers if peer.hosts >= peer.room]
    hosts -= sum(peer.hosts for peer in full)
    connections -= sum(peer.connections for peer in full)
    return min(ceil(hosts * own.connections / connections), own.room)
