"""Reads an EROS feed that is published as files. The format is in docs/protocol.md.

    python files_client.py https://example.org/eros/index.json [LAYER] [CURSOR_FILE]

Prints a record a line. With a cursor file, the next run fetches only the shards that are new.
It trusts the feed. Before Python 3.14, it needs `pip install backports.zstd`.
"""

import gzip
import hashlib
import json
import sys
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import urlopen

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def fetch(index_url, name):
    data = urlopen(urljoin(index_url, name), timeout=30).read()
    if hashlib.sha256(data).hexdigest()[:32] != name.partition(".")[0]:
        sys.exit(f"{name} is damaged")
    return data


def shards(index_url, name):
    if name.endswith(".json"):
        for _first_path, below in json.loads(fetch(index_url, name)):
            yield from shards(index_url, below)
    else:
        yield name


def main(index_url, layer="text", cursor_file=None):
    index = json.load(urlopen(index_url, timeout=30))
    (root,) = [each["root"] for each in index["layers"] if each["name"] == layer]
    held = set(Path(cursor_file).read_text().split()) if cursor_file and Path(cursor_file).exists() else set()
    current = list(shards(index_url, root))
    for name in current:
        if name not in held:
            lines = (gzip if name.endswith(".gz") else zstd).decompress(fetch(index_url, name))
            sys.stdout.buffer.write(lines.partition(b"\n")[2])  # The first line is the shard's head.
    if cursor_file:
        Path(cursor_file).write_text("\n".join(current))


if __name__ == "__main__":
    main(*sys.argv[1:]) if 2 <= len(sys.argv) <= 4 else sys.exit(__doc__)
