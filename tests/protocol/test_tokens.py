import pytest

from eros.protocol.messages import TOKEN_LENGTH
from eros.protocol.tokens import LIFETIME, Tokens

TOKENS, HOST, NOW = Tokens(b"s" * 32), "192.0.2.1", 1_800_000_000.5
TOKEN = TOKENS.issue(HOST, NOW)


def test_a_token_fits_its_header():
    assert len(TOKEN) <= TOKEN_LENGTH


def test_a_token_holds_from_its_issue_to_its_expiry():
    offsets = [-5, 0, LIFETIME - 1, LIFETIME]
    assert [TOKENS.proves(TOKEN, HOST, NOW + offset) for offset in offsets] == [False, True, True, False]


def test_a_token_is_for_one_address_and_one_secret():
    assert not TOKENS.proves(TOKEN, "192.0.2.2", NOW)
    assert not Tokens(b"t" * 32).proves(TOKEN, HOST, NOW)


def test_an_expiry_cannot_be_put_off():
    expiry, signature = TOKEN.split(".")
    assert not TOKENS.proves(f"{int(expiry, 16) + 10:x}.{signature}", HOST, NOW + 10)


@pytest.mark.parametrize("token", [None, "", "none", ".", "f" * 32, TOKEN[:-1], TOKEN[:-1] + "é"])
def test_junk_proves_nothing(token):
    assert not TOKENS.proves(token, HOST, NOW)
