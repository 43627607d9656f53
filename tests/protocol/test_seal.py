import subprocess
import sys

import pytest

from eros.protocol import seal
from eros.protocol.fields import Malformed

KEY, REPLY_KEY, ID = seal.ServerKey.generate(), seal.new_reply_key(), "a" * 32


def altered(data):
    return [b"", data[:5], data[:-1], data + b"x", bytes([data[0] ^ 1]) + data[1:], bytes(len(data))]


def test_a_request_opens_only_unaltered_with_its_key_and_id():
    sealed = seal.seal_request(b"request", KEY.public, ID)
    assert seal.open_request(sealed, KEY, ID) == b"request"
    wrong = [(sealed, seal.ServerKey.generate(), ID), (sealed, KEY, "b" * 32)]
    for arguments in wrong + [(data, KEY, ID) for data in altered(sealed)]:
        with pytest.raises(Malformed):
            seal.open_request(*arguments)


def test_a_parcel_opens_only_unaltered_with_its_key_and_id():
    sealed = seal.seal_parcel(b"parcel", REPLY_KEY, ID)
    assert seal.open_parcel(sealed, REPLY_KEY, ID) == b"parcel"
    wrong = [(sealed, seal.new_reply_key(), ID), (sealed, REPLY_KEY, "b" * 32)]
    for arguments in wrong + [(data, REPLY_KEY, ID) for data in altered(sealed)]:
        with pytest.raises(Malformed):
            seal.open_parcel(*arguments)


def test_a_request_answered_twice_never_repeats_a_nonce():
    assert seal.seal_parcel(b"", REPLY_KEY, ID)[:12] != seal.seal_parcel(b"", REPLY_KEY, ID)[:12]


def test_the_secret_stays_out_of_logs():
    assert KEY.secret not in repr(KEY)


def test_cryptography_is_not_loaded_until_a_key_is_used():
    code = "import sys, eros.protocol.connection, eros.protocol.line; sys.exit('cryptography' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
