"""The asking side of the protocol, on a real socket."""

from eros.client.client import UDPClient
from eros.protocol.orders import AskFailed, AskRefused, Order, Progress, UnknownKey, Unreachable

__all__ = ["AskFailed", "AskRefused", "Order", "Progress", "UDPClient", "UnknownKey", "Unreachable"]
