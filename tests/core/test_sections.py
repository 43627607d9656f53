from eros.core.records import Heading, Record
from eros.core.sections import sections

URL = "http://example.org/a"


def cut(text, *headings):
    """Each heading is its level, text and id."""
    found = [Heading(level=level, text=name, id=id, at=text.index(name)) for level, name, id in headings]
    return list(sections(Record(URL, text=text, headings=tuple(found))))


def test_each_section_has_the_headings_above_it():
    found = cut(
        "lead\nA\none\nB\ntwo\nC\nD\nthree", (1, "A", "a"), (3, "B", "b"), (2, "C", "c"), (1, "D", "d")
    )
    assert [(section.url, section.path, section.text, section.body) for section in found] == [
        (URL, (), "lead", "lead"),
        (URL + "#a", ("A",), "A\none", "one"),
        (URL + "#b", ("A", "B"), "B\ntwo", "two"),
        (URL + "#c", ("A", "C"), "C", ""),
        (URL + "#d", ("D",), "D\nthree", "three"),
    ]


def test_a_heading_without_an_id_is_reached_by_the_one_above():
    found = cut("A\nB\nC", (1, "A", "a"), (2, "B", None), (1, "C", None))
    assert [section.url for section in found] == [URL + "#a", URL + "#a", URL]


def test_an_id_is_escaped_as_a_fragment():
    assert cut("A", (1, "A", "put(K, <é>%)"))[0].url == URL + "#put(K,%20%3C%C3%A9%3E%25)"


def test_headings_past_the_end_of_a_cut_text_give_nothing():
    record = Record(URL, text="opening", headings=(Heading(level=1, text="Later", at=90),))
    assert [section.text for section in sections(record)] == ["opening"]


def test_a_record_without_text_has_no_sections():
    assert list(sections(Record(URL))) == []
