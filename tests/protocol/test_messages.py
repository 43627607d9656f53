import pytest
from hypothesis import given
from hypothesis import strategies as st

from eros.core.addresses import Address
from eros.protocol.fields import Malformed
from eros.protocol.messages import (
    CHUNK_BYTES,
    DATAGRAM_BYTES,
    PULL_CHUNKS,
    Ask,
    Chunk,
    Done,
    OtherVersion,
    Pull,
    Queued,
    Ready,
    Refused,
    Token,
    Versions,
    decode,
    encode,
)
from eros.protocol.tokens import Tokens
from tests.protocol.damage import damaged

ID, TAG = "0123456789abcdef" * 2, "fedcba9876543210"
SAMPLES = [
    Ask(ID),
    Ask(ID, "token", "k" * 43, Address("2001:db8::1", 2200), b"\x00binary\n\nbody"),
    Pull(ID, "token", TAG, (3, 5, 6, 7, 40)),
    Done(ID, "token"),
    Token(ID, "token"),
    Queued(ID, 5),
    Ready(ID, TAG, 70_000),
    Refused(ID, "busy", 0),
    Refused(ID, "a-reason-of-tomorrow"),
    Versions(ID),
    Chunk(TAG, 12, b"\n\n\xff"),
]


@pytest.mark.parametrize("message", SAMPLES, ids=lambda message: type(message).__name__)
def test_a_message_survives_the_wire(message):
    assert decode(encode(message)) == message


def test_a_pull_is_text_with_runs_of_chunks():
    assert encode(SAMPLES[2]) == f"EROS/1 PULL {ID}\nToken: token\nTag: {TAG}\nChunks: 3,5-7,40\n\n".encode()


@given(st.lists(st.integers(0, 99_999), min_size=1, max_size=PULL_CHUNKS))
def test_any_chunks_can_be_pulled_in_one_datagram(chunks):
    pull = Pull(ID, "t" * 32, TAG, tuple(chunks))
    assert decode(encode(pull)) == pull


def test_the_last_possible_chunk_just_fills_a_datagram():
    assert len(encode(Chunk(TAG, 99_999, bytes(CHUNK_BYTES)))) == DATAGRAM_BYTES


def test_what_a_stranger_is_told_is_under_three_times_the_shortest_ask():
    token = Tokens(bytes(32)).issue("192.0.2.1", 2e9)
    assert len(encode(Token(ID, token))) <= 3 * len(encode(Ask(ID)))
    assert len(encode(Versions(ID))) <= 3 * len(f"EROS/2 ASK {ID}\n")


def test_unknown_headers_are_ignored():
    assert decode(f"EROS/1 QUEUED {ID}\nPlace: 4\nRetry-After: 5\n\n".encode()) == Queued(ID, 5)


def test_only_an_ask_of_another_version_calls_for_the_list_of_versions():
    with pytest.raises(OtherVersion) as caught:
        decode(f"EROS/2 ASK {ID}\n\xff".encode())
    assert caught.value.id == ID
    with pytest.raises(Malformed) as caught:
        decode(f"EROS/2 READY {ID}\n\n".encode())
    assert not isinstance(caught.value, OtherVersion)


@pytest.mark.parametrize(
    "text",
    [
        "",
        f"EROS/1 ASK {ID}\n",
        f"EROS/1 ASK {ID[1:]}\n\n",
        f"EROS/1 SHOUT {ID}\n\n",
        f"EROS/1 ASK {ID}\n\n".ljust(DATAGRAM_BYTES + 1),
        f"EROS/1 ASK {ID}\nToken: a\nToken: b\n\n",
        f"EROS/1 ASK {ID}\nDestination: example.org\n\n",
        f"EROS/1 QUEUED {ID}\nRetry-After: -1\n\n",
        f"EROS/1 READY {ID}\nTag: {TAG}\n\n",
        f"EROS/1 REFUSED {ID}\nReason: \x1b[2J\n\n",
        f"EROS/1 PULL {ID}\nTag: {TAG}\nChunks: 0-{PULL_CHUNKS}\n\n",
        f"EROS/1 PULL {ID}\nTag: {TAG}\nChunks: 0-40,0-40\n\n",
        f"EROS/1 PULL {ID}\nTag: {TAG}\nChunks: 9-1\n\n",
    ],
    ids=lambda text: text.replace(ID, "id")[7:60],
)
def test_a_malformed_datagram_is_refused(text):
    with pytest.raises(Malformed):
        decode(text.encode())


@given(st.one_of(st.binary(max_size=1300), *(damaged(encode(sample)) for sample in SAMPLES)))
def test_any_bytes_are_a_message_that_can_be_sent_on_or_malformed(data):
    try:
        message = decode(data)
    except Malformed:
        return
    assert decode(encode(message)) == message
