import pytest

from eros.core.errors import UsageError
from eros.fetch import cookies
from eros.fetch.cookies import Jar

HOME = "http://www.shop.co.uk/"
NOW = 1_800_000_000


def jar_with(*headers, url=HOME):
    jar = Jar()
    for header in headers:
        jar.store(url, header, NOW)
    return jar


@pytest.mark.parametrize(
    ("attributes", "url", "sent"),
    [
        ("", "https://www.shop.co.uk/x", True),
        ("", "http://www.shop.co.uk:8080/", False),
        ("", "http://sub.www.shop.co.uk/", False),
        ("", "http://shop.co.uk/", False),
        ("Domain=.Shop.co.uk", "http://img.shop.co.uk/", True),
        ("Domain=shop.co.uk", "http://workshop.co.uk/", False),
        ("Domain=co.uk", "http://other.co.uk/", False),
        ("Domain=other.co.uk", "http://other.co.uk/", False),
        ("Secure", HOME, False),
        ("Secure", "https://www.shop.co.uk/", True),
        ("Path=/docs", HOME + "docs?x", True),
        ("Path=/docs", HOME + "docs/a", True),
        ("Path=/docs", HOME + "docsify", False),
        ("Max-Age=10", HOME, False),
        ("Max-Age=11; Expires=Thu, 01 Jan 1970 00:00:00 GMT", HOME, True),
        ("expires=Thu, 01-Jan-1970 00:00:01 GMT", HOME, False),
        ("Expires=soon; Max-Age=never; Partitioned", HOME, True),
    ],
)
def test_where_a_cookie_is_sent_ten_seconds_later(attributes, url, sent):
    assert jar_with(f"a=1; {attributes}").header(url, NOW + 10) == ("a=1" if sent else "")


def test_a_cookie_without_a_path_stays_in_its_folder():
    jar = jar_with("a=1", url=HOME + "docs/page")
    assert (jar.header(HOME + "docs/other", NOW), jar.header(HOME, NOW)) == ("a=1", "")


def test_an_address_has_no_parent_domain():
    assert not jar_with("a=1; Domain=0.0.1", url="http://10.0.0.1/").holds("http://11.0.0.1", NOW)


def test_a_cookie_is_replaced_and_deleted():
    assert jar_with("a=1", "b=1", "a=2", "b=; Max-Age=0").header(HOME, NOW) == "a=2"


def test_a_site_keeps_only_its_latest_cookies():
    header = jar_with(*(f"c{number}=1" for number in range(60))).header(HOME, NOW)
    assert header == "; ".join(f"c{number}=1" for number in range(10, 60))


def test_neither_a_cookie_nor_the_header_outgrows_what_servers_take():
    jar = jar_with("huge=" + "x" * 5000, *(f"{name}=" + "x" * 3000 for name in "abc"))
    assert [pair[0] for pair in jar.header(HOME, NOW).split("; ")] == ["a", "b"]


def test_a_full_jar_forgets_the_site_least_recently_visited(monkeypatch):
    monkeypatch.setattr(cookies, "JAR_BYTES", 1000)
    jar = jar_with("a=1", url="http://a.test/")
    jar.store("http://b.test/", "b=1", NOW)
    jar.header("http://a.test/", NOW)
    jar.store("http://c.test/", "c=1", NOW)
    assert [jar.holds(f"http://{name}.test", NOW) for name in "abc"] == [True, False, True]


def test_a_secret_cookie_is_kept_from_other_sites_of_its_domain():
    jar, sibling = Jar(), "http://blog.shop.co.uk/"
    jar.store(HOME, "sid=1; Domain=shop.co.uk", NOW, is_secret=True)
    assert (jar.header(sibling, NOW), jar.header(sibling, NOW, with_secrets=True)) == ("", "sid=1")


def test_a_cookies_txt_is_read_as_browsers_and_editors_leave_it():
    saved = (
        "# A comment\r\n\r\n#HttpOnly_.Shop.co.uk\tTRUE\t/\tFALSE\t0\tsid\ta b\r"
        "www.shop.co.uk   FALSE   /   false   1900000000.5   empty\n"
        "www.shop.co.uk\tFALSE\t/\tFALSE\t\tsession\t1\n"
        "www.shop.co.uk\tFALSE\t/\tFALSE\t1\texpired\t1\n"
        "www.shop.co.uk\tFALSE\t/\tTRUE\t0\tsecure\t1\n"
        "www.shop.co.uk\tFALSE\t/admin\tFALSE\t0\tadmin\t1\n"
        "shop.co.uk\tFALSE\t/\tFALSE\t0\tparent\t1\n"
    )
    jar = Jar()
    jar.give(HOME[:-1], [each for each in cookies.from_file(saved) if each.is_for("www.shop.co.uk")])
    assert jar.header(HOME, NOW, with_secrets=True) == "sid=a b; empty=; session=1"
    with pytest.raises(UsageError, match=r"^line 2 lacks the seven fields [^=]*$"):
        cookies.from_file("#\nsid=secret")
