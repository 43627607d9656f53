import pytest

from eros import summary
from eros.core.options import SummaryOptions
from eros.core.records import Anchor
from eros.core.responses import Response
from eros.summary import malformed

URL = "http://a.test/d/"
HTML = (("content-type", "text/html"),)


def record(html, *parts):
    """By the robot's way, which must agree with the server's."""
    response, options = Response(URL, 200, HTML, html.encode()), SummaryOptions(parts=parts)
    found = summary.summarize(response, options)[1]
    assert found == summary.project(summary.digest(response), options)
    return found


@pytest.mark.parametrize(
    ("fault", "references"),
    [
        (malformed.INVALID, "http://[bad https:// //[ http://a.test:port/ HTTP://a%20b/"),
        (malformed.MISTYPED, "htp://x/ ttps://x hhttp://x htpps://x httsp://x hptt://x httpss://x htts://x"),
        (malformed.LOCAL_FILE, r"file:///etc/motd FILE://host/x C:\Users\a.doc"),
        (malformed.NO_SCHEME, "localhost:8000/a www.a.test:81"),
        (
            None,
            "slack://open mailto:a@a.test tel:123 ftp://x sftp://x tftp://x git+https://x data:,",
        ),
    ],
)
def test_what_is_no_url_is_told_from_what_is_for_an_app(fault, references):
    assert {each: malformed.fault(each) for each in references.split()} == dict.fromkeys(
        references.split(), fault
    )


def test_previews_come_with_the_assets_and_what_is_no_url_with_the_anchors():
    html = f"""<meta property="og:image" content="a.png"><meta property="og:image:width" content="9">
        <meta name="twitter:image" content="/b.png"><meta property="og:url" content="{URL}">
        <a href="htp://x/#y">X</a><a href="tel:1">Call</a><img src="file:///c.png">"""
    assert (record(html).previews, record(html).malformed) == (None, None)
    assert record(html, "assets").previews == (URL + "a.png", "http://a.test/b.png")
    assert record(html, "anchors").malformed == (Anchor("htp://x/#y", "X"), Anchor("file:///c.png", ""))


@pytest.mark.parametrize(("written", "fragment"), [("b", None), ("b#", ""), ("b#é", "%C3%A9")])
def test_a_redirect_keeps_its_fragment_apart(written, fragment):
    moved = summary.digest(Response(URL, 301, (("location", written),)))
    refreshed = record(f'<meta charset="utf-8"><meta http-equiv="refresh" content="0; url={written}">')
    assert {(each.location, each.fragment) for each in (moved, refreshed)} == {(URL + "b", fragment)}
