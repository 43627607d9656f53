"""Pages that take each step together are read as each would be alone."""

from eros import summary
from eros.core.options import Selectors
from eros.core.steps import together
from tests.summary.samples import response
from tests.support.web import links, page

NO_SELECTORS = Selectors()


def test_pages_that_are_read_together_have_their_own_digests():
    sources = [
        response(page("One", "<h2>Tides</h2><pre>a\n b</pre>" + links("a", "b"))),
        response(page("Two", "<base href=/other/><h1>Moons</h1><table><td>1<td>2</table>" + links("a"))),
        response("", status=301, location="/moved"),
        response(page("Large", "words " * 20_000)),
        response("# Notes", "text/markdown"),
    ]
    digests = together([summary.digesting(each, NO_SELECTORS) for each in sources])
    assert digests == [summary.digest(each) for each in sources]


def test_a_large_page_does_not_hold_its_tree_while_others_take_their_steps():
    small, large = (response(page("A", "words " * count)) for count in (10, 20_000))
    assert list(summary.digesting(small, NO_SELECTORS))
    assert not list(summary.digesting(large, NO_SELECTORS))
