from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eros.core.addresses import Address
from eros.core.options import SummaryOptions
from eros.core.records import NOT_MODIFIED, USE_HTTP, Record
from eros.protocol import line
from eros.protocol.fields import Malformed
from eros.protocol.messages import DATAGRAM_BYTES
from tests.protocol.damage import damaged

SITE = "http://example.org"
URL = f"{SITE}/a"
LINE = "u#127.0.0.1:9 /café.html a 20 50 001011 2026-01-31\r\n".encode()


def render(type="A", **fields):
    return [datagram.decode() for datagram in line.render(Record(URL, **fields), SummaryOptions(type))]


def test_a_line_names_a_destination_a_page_and_options():
    request = line.parse(LINE, SITE)
    assert line.destination(LINE) == Address("127.0.0.1", 9)
    assert request.urls == (f"{SITE}/caf%C3%A9.html",)
    assert request.options == SummaryOptions(
        "A", 20, 50, ("title", "meta", "anchors"), date=datetime(2026, 1, 31, tzinfo=UTC)
    )


def test_the_port_defaults_to_2200():
    assert line.destination(b"u#[::1] / L 0 0 00") == Address("::1", 2200)


@pytest.mark.parametrize("resource", ["/a", "a", URL, "/b/../a#top"])
def test_a_resource_is_a_path_or_a_url(resource):
    assert line.parse(f"u#127.0.0.1 {resource} L 0 0 00".encode(), SITE).urls == (URL,)


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        ("/ A 20", "RESOURCE"),
        ("/ X 0 0 00", "'X'"),
        ("/ A many 0 00", "'many'"),
        ("/ A 0 0 00 soon", "'soon'"),
        ("http://other.example/ A 0 0 00", "is not on"),
        (f"/{'é' * 200} A 0 0 00", "over 600"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_is_named(rest, cause):
    with pytest.raises(Malformed, match=cause):
        line.parse(f"u#127.0.0.1 {rest}".encode(), SITE)


@given(damaged(LINE))
def test_any_line_is_a_request_for_the_site_or_gets_one_short_error(data):
    try:
        line.destination(data)
        (url,) = line.parse(data, SITE).urls
    except Malformed as mistake:
        answer = line.error(str(mistake) * 100)
    else:
        answer = line.error(url)
        assert url.startswith(SITE + "/")
    assert len(answer) <= DATAGRAM_BYTES
    assert answer.decode().count("\n") == 1


def test_the_type_chooses_between_links_and_text():
    page = {"status": 200, "title": "Wal\x1brus", "text": "eats\nclams", "links": (f"{SITE}/b",)}
    links, text = (
        f"LINKS {URL}\n{SITE}/b\n",
        f"TEXTO {URL}\nstatus: 200\ntitle: Wal\\x1brus\ntext: eats clams\n",
    )
    assert [render(type, **page) for type in "LCA"] == [[links], [text], [links, text]]


def test_a_document_follows_a_blank_line_in_utf8_or_base64():
    headers = (("content-type", "text/html; charset=latin-1"),)
    assert render("T", content_type="text/html", headers=headers, body=b"<p>\xe9")[1].endswith("\n\n<p>é")
    assert render("T", content_type="application/pdf", body=b"\xff")[1].endswith("encoding: base64\n\n/w==\n")


def test_a_page_without_content_gets_one_short_answer():
    assert render(status=404) == [f"ERROR 404 {URL}\n"]
    assert render(verdict=USE_HTTP) == [f"ERROR use HTTP for {URL}\n"]
    assert render(verdict=NOT_MODIFIED) == [f"TEXTO {URL}\nstatus: not modified\n"]
    assert render("L", status=301, location=URL + "/") == [f"TEXTO {URL}\nstatus: 301\nlocation: {URL}/\n"]


@given(st.text("a語😀\n", min_size=1, max_size=30))
def test_the_numbered_parts_of_a_long_answer_join_up(piece):
    document = piece * (3000 // len(piece))
    _, *parts = render("T", content_type="text/plain", body=document.encode())
    starts, bodies = zip(*(part.split("\n", 1) for part in parts), strict=True)
    assert starts == tuple(f"TEXTO {URL} {number + 1}/{len(parts)}" for number in range(len(parts)))
    assert "".join(bodies) == "content_type: text/plain\n\n" + document
    assert all(len(part.encode()) <= DATAGRAM_BYTES for part in parts)


def test_a_link_is_not_cut_between_parts():
    links = tuple(f"{SITE}/{number}" for number in range(500))
    assert tuple(link for part in render("L", links=links) for link in part.splitlines()[1:]) == links


def test_an_answer_of_over_a_thousand_datagrams_is_refused():
    (answer,) = render("T", content_type="text/plain", body=b"x" * 2_000_000)
    assert answer.startswith("ERROR the answer is over 1000 datagrams")
