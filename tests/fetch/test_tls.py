import base64
import random
import select
import ssl
from contextlib import suppress

import pytest

from eros.core.addresses import Trust
from eros.core.errors import UsageError
from eros.fetch import FetchError
from eros.fetch.errors import Flaw
from eros.fetch.tls import client_context
from tests.support.web import Reply

NAMES = {"shop.test": ["127.0.0.1"], "a_b.test": ["127.0.0.1"], "shop.test.": ["127.0.0.1"]}


@pytest.fixture
def trusting(make_fetcher, authority):
    return make_fetcher(NAMES, ca_file=authority.file)


@pytest.mark.parametrize("host", ["shop.test", "shop.test.", "a_b.test", "127.0.0.1"])
async def test_a_site_with_a_private_authority_is_read_on_one_connection(trusting, serve, authority, host):
    body = random.Random(1).randbytes(300_000)
    site = serve({"/": Reply(body)}, tls=authority.context(host.rstrip(".")))
    for _ in range(2):
        assert (await trusting.get(f"https://{host}:{site.port}/", trust=Trust.TYPED)).body == body
    assert site.hits[0].connection is site.hits[1].connection


@pytest.mark.parametrize(
    ("trusted", "name", "days", "reason"),
    [
        (False, "shop.test", 1, "unable to get local issuer"),
        (True, "other.test", 1, "Hostname mismatch"),
        (True, "shop.test", -1, "expired"),
    ],
)
async def test_a_bad_certificate_is_refused_for_good(
    make_fetcher, serve, authority, trusted, name, days, reason
):
    site = serve(tls=authority.context(name, days=days))
    fetcher = make_fetcher(NAMES, ca_file=authority.file if trusted else None)
    with pytest.raises(FetchError, match=f"^TLS certificate refused: .*{reason}") as error:
        await fetcher.get(f"https://shop.test:{site.port}/", trust=Trust.TYPED)
    assert ("--ca-file" in str(error.value)) is not trusted
    assert not error.value.passing
    assert not site.hits


@pytest.mark.parametrize(
    ("ciphers", "group_bits", "is_read"),
    [
        ("AES128-GCM-SHA256", 2048, True),
        ("AES256-SHA", 2048, True),
        ("ECDHE-RSA-AES128-SHA", 2048, True),
        ("DHE-RSA-AES128-SHA", 2048, True),
        ("DHE-RSA-AES128-SHA:AES128-SHA", 1024, True),
        ("DHE-RSA-AES128-SHA", 1024, False),
        ("eNULL:aNULL", 2048, False),
    ],
)
async def test_older_ciphers_are_spoken_but_no_broken_ones(
    trusting, serve, authority, tmp_path, ciphers, group_bits, is_read
):
    context = authority.context("127.0.0.1", by_rsa=True)
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    if ciphers.startswith("DHE") and not any(each["kea"] == "kx-dhe" for each in context.get_ciphers()):
        pytest.skip("this build of OpenSSL has no DHE")
    context.set_ciphers(f"{ciphers}:@SECLEVEL=0")
    (group := tmp_path / "group.pem").write_text(dh_parameters(group_bits))
    context.load_dh_params(group)
    url = serve({"/": "home"}, tls=context).url()
    if is_read:
        assert (await trusting.get(url, trust=Trust.TYPED)).body == b"home"
    else:
        with pytest.raises(FetchError, match="TLS"):
            await trusting.get(url, trust=Trust.TYPED)


def dh_parameters(bits):
    """The largest prime of this size, and the generator 2."""
    prime = 2**bits - {1024: 105, 2048: 1557}[bits]
    der = b"\x02" + der_sized(prime.to_bytes(bits // 8 + 1)) + b"\x02\x01\x02"
    text = base64.encodebytes(b"\x30" + der_sized(der)).decode()
    return f"-----BEGIN DH PARAMETERS-----\n{text}-----END DH PARAMETERS-----\n"


def der_sized(data):
    size = len(data).to_bytes(2).lstrip(b"\0")
    return bytes([0x80 + len(size)]) + size + data


async def test_a_site_without_rfc_5746_is_asked_again_with_renegotiation_off(trusting, serve):
    def greet(connection, address):
        connection.recv(4096)
        connection.sendall(b"\x16\x03\x03\x00\x2a\x02\x00\x00\x26\x03\x03" + bytes(32) + b"\0\0\x2f\0")

    site = serve()
    site.finish_request = greet
    with pytest.raises(FetchError, match="closed during the TLS handshake"):  # It waits for the certificate.
        await trusting.get(f"https://shop.test:{site.port}/", trust=Trust.TYPED)
    assert client_context(None, Flaw.NO_RFC_5746).options & ssl.OP_NO_RENEGOTIATION


async def test_a_site_may_renegotiate_to_ask_for_a_client_certificate(trusting, serve, authority):
    openssl = pytest.importorskip("OpenSSL.SSL", reason="only pyOpenSSL, which Scrapy brings, renegotiates")
    context, (certificate, key) = openssl.Context(openssl.TLS_SERVER_METHOD), authority.issue("shop.test")
    context.set_max_proto_version(openssl.TLS1_2_VERSION)
    context.use_certificate_file(str(certificate))
    context.use_privatekey_file(str(key))
    context.set_session_id(b"shop")

    def answer(connection, address):
        tls = openssl.Connection(context, connection)
        tls.set_accept_state()
        tls.recv(4096)
        tls.set_verify(openssl.VERIFY_PEER)
        tls.renegotiate()
        tls.do_handshake()
        connection.setblocking(False)
        while tls.renegotiate_pending():
            select.select([connection], [], [], 1)
            with suppress(openssl.WantReadError):
                tls.recv(1)
        tls.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nhome")

    site = serve()
    site.finish_request = answer
    assert (await trusting.get(f"https://shop.test:{site.port}/", trust=Trust.TYPED)).body == b"home"


async def test_a_stand_in_is_greeted_and_verified_as_the_site(trusting, serve, authority):
    context, greeted = authority.context("shop.test"), []
    context.sni_callback = lambda connection, name, context: greeted.append(name)
    site = serve({"/": "home"}, tls=context)
    response = await trusting.get("https://shop.test/", trust=Trust.TYPED, connect_to=site.origin)
    assert (response.body, greeted) == (b"home", ["shop.test"])


async def test_a_close_may_end_a_body_but_not_cut_one(trusting, serve, authority):
    routes = {"/": b"HTTP/1.0 200\r\n\r\nhome", "/cut": b"HTTP/1.0 200\r\nContent-Length: 9\r\n\r\nhome"}
    site = serve(routes, tls=authority.context("127.0.0.1"))
    assert (await trusting.get(site.url(), trust=Trust.TYPED)).body == b"home"
    with pytest.raises(FetchError, match="cut off"):
        await trusting.get(site.url("/cut"), trust=Trust.TYPED)


@pytest.mark.parametrize("form", ["utf-8-sig", "utf-16", "der"])
async def test_a_ca_file_is_read_however_it_was_saved(make_fetcher, serve, authority, tmp_path, form):
    pem, file = authority.file.read_text(), tmp_path / "ca.crt"
    noted = f"# Autoridad de España\n{pem}".replace("\n", "\r\n")
    file.write_bytes(ssl.PEM_cert_to_DER_cert(pem) if form == "der" else noted.encode(form))
    site = serve({"/": "home"}, tls=authority.context("127.0.0.1"))
    assert (await make_fetcher(ca_file=file).get(site.url(), trust=Trust.TYPED)).body == b"home"


@pytest.mark.parametrize(
    ("content", "reason"),
    [(None, "No such file"), (b"", "no certificate"), (b"junk", "no certificate"), (bytes(5 << 20), "4 MiB")],
    ids=["missing", "empty", "junk", "huge"],
)
def test_a_bad_ca_file_is_refused_at_once(make_fetcher, tmp_path, content, reason):
    file = tmp_path / "ca.crt"
    if content is not None:
        file.write_bytes(content)
    with pytest.raises(UsageError, match=f"ca.crt.*{reason}"):
        make_fetcher(ca_file=file)


@pytest.mark.parametrize(("in_clear", "cookie"), [(False, None), (True, "session=1")])
async def test_a_session_that_a_password_opened_goes_by_http_only_if_the_password_may(
    make_fetcher, serve, authority, in_clear, cookie
):
    opening = Reply(headers={"Set-Cookie": "session=1"})
    plain, secure = serve(), serve({"/": opening}, tls=authority.context("site.test"))
    fetcher = make_fetcher(credentials=("ana", "pw"), ca_file=authority.file)
    fetcher.authorize("http://site.test", in_clear=in_clear)
    fetcher.follow_move("http://site.test", "https://site.test")
    for scheme, site in ("https", secure), ("https", secure), ("http", plain):
        await fetcher.get(f"{scheme}://site.test/", trust=Trust.TYPED, connect_to=site.origin)
    assert (secure.hits[1].headers["Cookie"], plain.hits[0].headers["Cookie"]) == ("session=1", cookie)
    assert [*map(fetcher.has_credentials, ["https://site.test", "http://site.test"])] == [True, in_clear]
