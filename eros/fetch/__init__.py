"""HTTP, for the robot and for a server that reads through its origin."""

from eros.fetch.errors import FetchError, TooLarge
from eros.fetch.fetcher import Fetcher
from eros.fetch.options import FetchOptions
from eros.fetch.robots import RobotsUnavailable, read_robots

__all__ = ["FetchError", "FetchOptions", "Fetcher", "RobotsUnavailable", "TooLarge", "read_robots"]
