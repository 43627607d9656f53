"""The asking side of the protocol, on a real socket."""

from eros.client.client import Client
from eros.protocol.orders import AskFailed, Order, Progress, Refused, UnknownKey, Unreachable

__all__ = ["AskFailed", "Client", "Order", "Progress", "Refused", "UnknownKey", "Unreachable"]
