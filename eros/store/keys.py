"""The numbers by which the store knows sites and URLs."""

from functools import lru_cache
from hashlib import blake2b

from eros.core import urls


def number(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True)


@lru_cache(maxsize=4096)
def site_key(origin: str) -> int:
    return number(origin)


def url_key(url: str) -> int:
    """Of a tidy URL. Its other spellings have the same."""
    return number(urls.key(url))


def keys(url: str) -> tuple[int, int]:
    """`site` and `id`, for any spelling of a URL."""
    return site_key(urls.origin(url)), url_key(urls.tidy(url))
