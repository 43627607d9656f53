from eros.core.records import Record
from eros.policy.edits import Edit, edit_between


def version(text, title="Title", **more):
    return Record("http://site.test/", 200, hash="0", title=title, text=text, **more)


def test_it_tells_the_lines_fields_and_title_that_differ():
    old = version("Same\nOld\nAlso same", "Former", fields={"price": "3"})
    new = version("Same\nAlso same\nA\nB\nC\nD", fields={"price": "4"})
    assert edit_between(old, new) == Edit("Former", ("price: 3", "Old"), ("price: 4", "A", "B"), more=2)


def test_a_long_line_is_shown_where_it_differs():
    edit = edit_between(*(version(f"{'before ' * 100}{word}{' after' * 100}") for word in ("cat", "dog")))
    assert [("cat" in line, len(line)) for line in (*edit.removed, *edit.added)] == [
        (True, 202),
        (False, 202),
    ]


def test_a_page_that_has_gone_leaves_its_title():
    assert edit_between(version("Text"), Record("http://site.test/", 404)) == Edit("Title")
