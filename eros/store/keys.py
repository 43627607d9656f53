"""The numbers by which the store knows sites and URLs."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from hashlib import blake2b

from eros.core import urls
from eros.core.memo import LONG_URL, Memo

# `site` and `id`.
Key = tuple[int, int]


def number(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True)


@lru_cache(maxsize=4096)
def site_key(origin: str) -> int:
    return number(origin)


def url_key(url: str) -> int:
    """Of a tidy URL. Its other spellings have the same."""
    return number(urls.key(url))


def _key_of(url: str) -> Key:
    return site_key(urls.origin(url)), number(urls.key(url))


# Of a tidy URL. A link comes again in the next batches, and then as a page.
key_of = Memo(_key_of, 20_000, LONG_URL).__getitem__


def keys(url: str) -> Key:
    """Of any spelling of a URL."""
    return key_of(urls.tidy(url))


def by_site(wanted: Iterable[Key]) -> list[tuple[int, list[int]]]:
    """The values for `site = $1 AND id = ANY($2)`."""
    ids = defaultdict[int, list[int]](list)
    for site, id in wanted:
        ids[site].append(id)
    return list(ids.items())
