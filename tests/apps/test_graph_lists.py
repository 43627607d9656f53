import pytest

from eros.apps.graph.lists import read_edges, read_scores
from eros.core.errors import UsageError


def edges(data):
    graph = read_edges(data.encode() if isinstance(data, str) else data, "edges.txt")
    return [(graph.names[source], graph.names[target]) for source, target in graph.edges()]


@pytest.mark.parametrize(
    "data",
    [
        "é b\nb c\n",
        "é\tb\r\nb\tc",
        "  é \t b\n\nb   c  \n",
        "é,b\rb,c\r",
        "Type,Destination,Source\nlink,b,é\n,c,b\n",
        "é, b\nb, c\n",
        'sep=;\nSource;Target;\n"é";"b";\n;;\nb;c;\n',
        "# Directed graph\n# FromNodeId\tToNodeId\né\tb\nb\tc\n",
        "é\tb\tinternal\nb\tc\texternal\n",
        "é b\nb c\n".encode("utf-16"),
        "é b\nb c\n".encode("utf-8-sig"),
    ],
)
def test_an_edge_list_reads_the_same_however_it_was_saved(data):
    assert edges(data) == [("é", "b"), ("b", "c")]


@pytest.mark.parametrize(
    ("data", "first"),
    [
        (
            "HTTP://A.test/x#top http://a.test/x?utm_source=1\n",
            ("HTTP://A.test/x#top", "http://a.test/x?utm_source=1"),
        ),
        ("007 7\n", ("007", "7")),
        ("a,1 b\nb c\n", ("a,1", "b")),
        ("New York\tSão Paulo\n", ("New York", "São Paulo")),
        ('"Paris, Texas",Rome\n', ("Paris, Texas", "Rome")),
        ("#tag a#b\n", ("#tag", "a#b")),
        ("a a\n", ("a", "a")),
    ],
)
def test_names_are_taken_as_written(data, first):
    assert edges(data)[0] == first


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("a b\nc\n", "line 2"),
        ("a b\n\nc d 0.5\n", "line 3"),
        ("\n# none\n", "no edges"),
        ("PK\0\3", "not a text"),
    ],
)
def test_a_bad_edge_list_is_refused_with_the_cause(data, message):
    with pytest.raises(UsageError, match=f"edges.txt.*{message}"):
        edges(data)


@pytest.mark.parametrize(
    "text", ["a 0.5\nb -2e1\n", "url,score\na,.5\nb,-20\n", "a;0,5\nb;-20\n", "a 0,5\nb -20,0\n"]
)
def test_scores_may_have_a_heading_and_a_decimal_comma(text):
    assert read_scores(text.encode(), "scores.txt") == {"a": 0.5, "b": -20}


@pytest.mark.parametrize("line", ["b high", "b nan", "b 1e999", "a 2", "b 1,234", "b"])
def test_a_doubtful_score_is_refused_by_its_line(line):
    with pytest.raises(UsageError, match="line 2"):
        read_scores(f"a 1\n{line}\n".encode(), "scores.txt")
